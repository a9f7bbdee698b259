#include "ops/recurrent_stack.h"

#include <utility>

#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/recurrent_cells.h"
#include "ops/training_mode.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// For each gate in the order of ops/recurrent_cells.h, its place here.
Ints gate_order(StackCell cell) {
  return cell == StackCell::kLstm ? Ints{0, 3, 1, 2} : cell == StackCell::kGru ? Ints{1, 0, 2} : Ints{0};
}

RecurrentLayer layer_of(const StackWeights& weights, StackCell cell, Value x, const Values& states) {
  const Dim hidden = states.back().dim(1);
  const Ints order = gate_order(cell);
  const Dim width = hidden * std::ssize(order);
  const auto regated = [&](Value given, const Shape& shape) {
    if (!given) return full(x.graph(), {x.dtype(), shape}, 0);
    given = require_shape(given, shape, {"expected weights of the shape ", shape, ", not ", given.shape()});
    Values gates;
    for (const std::int64_t gate : order) gates.push_back(slice_axis(given, 0, hidden * gate, hidden));
    return cast(concat(gates, 0), x.dtype());
  };
  return {regated(weights.input, {width, x.dim(2)}), regated(weights.recurrent, {width, states[0].dim(1)}),
          regated(weights.input_bias, {width}), regated(weights.recurrent_bias, {width})};
}

Values run_direction(StackCell cell, Value x, const Values& states, const RecurrentLayer& layer, Value projection) {
  switch (cell) {
    case StackCell::kLstm:
      return lstm(x, states[0], states[1], layer, {sigmoid, ops::tanh, ops::tanh, {}, false, projection});
    case StackCell::kGru: return gru(x, states[0], layer, {sigmoid, ops::tanh, true});
    case StackCell::kRelu: return rnn(x, states[0], layer, relu);
    default: return rnn(x, states[0], layer, ops::tanh);
  }
}

}  // namespace

Values run_stack(Value x, const Values& initial, const RecurrentStack& layers) {
  const std::int64_t directions = layers.bidirectional ? 2 : 1;
  const std::int64_t count = std::ssize(layers.weights);
  if (x.rank() != 3) fail("expected sequences of vectors, not ", x.shape());
  if (count == 0 || count % directions != 0 || initial.size() != (layers.cell == StackCell::kLstm ? 2 : 1)) {
    fail("its ", count, " sets of weights and ", initial.size(), " states do not suit its layers");
  }
  const StackWeights& first = layers.weights[0];
  const Shape widths{first.recurrent.dim(1), (first.projection ? first.projection : first.recurrent).dim(1)};
  std::vector<Values> last(initial.size());
  Values outputs;
  for (std::int64_t i = 0; i < count; ++i) {
    Values states;
    for (Value all : initial) {
      const Shape shape{count, x.dim(1), widths[states.size()]};
      all = require_shape(all, shape, {"expected a state of the shape ", shape, ", not ", all.shape()});
      states.push_back(cast(squeeze(slice_axis(all, 0, i, 1), {0}), x.dtype()));
    }
    RecurrentLayer layer = layer_of(layers.weights[i], layers.cell, x, states);
    layer.lengths = layers.lengths;
    layer.reverse = i % directions == 1;
    const Value projection = layers.weights[i].projection;
    const Values results =
        run_direction(layers.cell, x, states, layer, projection ? cast(projection, x.dtype()) : Value());
    for (std::size_t part = 0; part < last.size(); ++part) last[part].push_back(results[part + 1]);
    outputs.push_back(results[0]);
    if (std::ssize(outputs) < directions) continue;
    x = concat(std::exchange(outputs, {}), 2);
    if (layers.dropout != 0 && i + 1 < count) x = dropout(x, fresh_key(x.graph()), layers.dropout);
  }
  Values results{x};
  for (const Values& parts : last) results.push_back(stack(parts, 0));
  return results;
}

}  // namespace kiln::ops
