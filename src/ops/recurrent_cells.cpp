#include "ops/recurrent_cells.h"

#include <algorithm>

#include "ops/map.h"
#include "ops/recurrence.h"
#include "ops/reductions.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

/// From the projection of one input and the state, gives the next state, the hidden one first.
using Cell = std::function<Values(const Capture& outer, Value projected, const Values& state)>;

Value project(Value hidden, Value weights) { return contract(hidden, weights, {"bh", "gh", "bg"}); }

/// `count` gates of that width from the `first`, along an axis of `x`.
Value gates_of(Value x, std::int64_t axis, const Dim& width, int first, int count = 1) {
  return slice_axis(x, axis, width * first, width * count);
}

/// The inputs of all steps are projected at once, since that does not depend on the state.
Values run_layer(Value x, const Values& initial, const RecurrentLayer& layer, Value bias, const Cell& cell) {
  const Value projected = contract(x, layer.input_weights, {"tbf", "gf", "tbg"}) + bias;
  Recurrence recurrence{{projected}, initial, {initial[0].type()}, layer.reverse};
  if (layer.lengths) {
    const Value time = coordinate(x.graph(), {x.dim(0), x.dim(1), 1}, 0);
    recurrence.sequences.push_back(less(time, expand_dims(layer.lengths, {1})));
  }
  if (layer.mask) recurrence.sequences.push_back(expand_dims(layer.mask, {2}));
  Values results = recur(recurrence, [&](const Capture& outer, const Values& elements, const Values& state) {
    Values next = cell(outer, elements[0], state);
    for (std::size_t i = 0; elements.size() > 1 && i < next.size(); ++i)
      next[i] = where(elements[1], next[i], state[i]);
    next.push_back(layer.lengths ? where(elements[1], next[0], scalar_like(next[0], 0)) : next[0]);
    return next;
  });
  std::ranges::rotate(results, results.end() - 1);
  return results;
}

}  // namespace

Values rnn(Value x, Value hidden, const RecurrentLayer& layer, const Activation& activation) {
  const auto step = [&](const Capture& outer, Value projected, const Values& state) {
    return Values{activation(project(state[0], outer(layer.recurrent_weights)) + projected)};
  };
  return run_layer(x, {hidden}, layer, layer.input_bias + layer.recurrent_bias, step);
}

Values gru(Value x, Value hidden, const RecurrentLayer& layer, const GruCell& cell) {
  const Dim width = hidden.dim(1);
  const auto part = [&](Value gates, int first) { return gates_of(gates, 1, width, first); };
  const Value gate_weights = gates_of(layer.recurrent_weights, 0, width, 0, cell.reset_after ? 3 : 2);
  const Value candidate_weights = gates_of(layer.recurrent_weights, 0, width, 2);
  const auto step = [&](const Capture& outer, Value projected, const Values& state) {
    Value recurrent = project(state[0], outer(gate_weights));
    if (cell.reset_after) recurrent = recurrent + outer(layer.recurrent_bias);
    const Value update = cell.gate(part(recurrent, 0) + part(projected, 0));
    const Value reset = cell.gate(part(recurrent, 1) + part(projected, 1));
    const Value recalled =
        cell.reset_after ? reset * part(recurrent, 2) : project(reset * state[0], outer(candidate_weights));
    const Value candidate = cell.candidate(recalled + part(projected, 2));
    const Value kept = update * state[0];
    return Values{(1.0 - update) * candidate + kept};
  };
  const Value bias = cell.reset_after ? layer.input_bias : layer.input_bias + layer.recurrent_bias;
  return run_layer(x, {hidden}, layer, bias, step);
}

Values lstm(Value x, Value hidden, Value memory, const RecurrentLayer& layer, const LstmCell& cell) {
  enum Gate { kInput, kOutput, kForget, kCandidate };
  const Dim width = memory.dim(1);
  const auto step = [&](const Capture& outer, Value projected, const Values& state) {
    const Value gates = project(state[0], outer(layer.recurrent_weights)) + projected;
    const auto gate = [&](Gate which, Value seen) {
      const Value own = gates_of(gates, 1, width, which);
      return cell.gate(cell.peepholes ? own + gates_of(outer(cell.peepholes), 0, width, which) * seen : own);
    };
    const Value input = gate(kInput, state[1]);
    const Value kept = (cell.coupled ? 1.0 - input : gate(kForget, state[1])) * state[1];
    const Value remembered = input * cell.candidate(gates_of(gates, 1, width, kCandidate)) + kept;
    const Value output = gate(kOutput, remembered);
    const Value shown = output * cell.output(remembered);
    return Values{cell.projection ? project(shown, outer(cell.projection)) : shown, remembered};
  };
  return run_layer(x, {hidden, memory}, layer, layer.input_bias + layer.recurrent_bias, step);
}

}  // namespace kiln::ops
