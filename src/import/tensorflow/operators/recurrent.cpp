// Recurrent cells. Each has one matrix for the input and the hidden state together, and gives its gates as outputs.
#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/recurrence.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

struct LstmSettings {
  /// The first versions have the gates in the order input, candidate, forget, output; the second swaps the middle two.
  bool forget_second;
  double forget_bias;
  double clip;       // of the memory, if positive
  Values peepholes;  // input, forget and output; or none
};

enum LstmOutput { kInputGate, kMemory, kForgetGate, kOutputGate, kCandidate, kSquashed, kHidden, kLstmOutputs };

/// The peepholes are three inputs from `first` on.
LstmSettings lstm_settings(Call& call, std::size_t first, bool second_version) {
  LstmSettings settings{second_version,
                        call.real("forget_bias", second_version ? 0 : 1),
                        call.real("cell_clip", second_version ? 0 : 3),
                        {call.input(first), call.input(first + 1), call.input(first + 2)}};
  if (!call.flag("use_peephole")) settings.peepholes.clear();
  return settings;
}

Values lstm_step(Value sums, Value memory, const LstmSettings& settings) {
  const Values gates = split_along(sums, 1, Shape(4, memory.dim(1)));
  const auto gate = [&](Value own, int peephole, Value seen) {
    return sigmoid(settings.peepholes.empty() ? own : own + seen * settings.peepholes[peephole]);
  };
  Values results(kLstmOutputs);
  results[kInputGate] = gate(gates[0], 0, memory);
  results[kCandidate] = tanh(gates[settings.forget_second ? 2 : 1]);
  results[kForgetGate] = gate(gates[settings.forget_second ? 1 : 2] + settings.forget_bias, 1, memory);
  const Value kept = results[kForgetGate] * memory;
  results[kMemory] = results[kInputGate] * results[kCandidate] + kept;
  if (settings.clip > 0) results[kMemory] = clamp(results[kMemory], -settings.clip, settings.clip);
  results[kOutputGate] = gate(gates[3], 2, results[kMemory]);
  results[kSquashed] = tanh(results[kMemory]);
  results[kHidden] = results[kSquashed] * results[kOutputGate];
  return results;
}

Value joint_product(Value x, Value hidden, Value weights) { return matmul(concat({x, hidden}, 1), weights); }

Values lstm_cell(Call& call) {
  const Value sums = joint_product(call.input(0), call.input(2), call.input(3)) + call.input(7);
  return lstm_step(sums, call.input(1), lstm_settings(call, 4, false));
}

template <bool kSecondVersion>
Values lstm_over_time(Call& call) {
  const Value x = call.input(1);
  const Shape shape{x.dim(1), floor_div(call.input(4).dim(1), 4)};
  Values initial{call.input(2), call.input(3)};
  for (Value& state : initial)
    state = require_shape(state, shape, {"a state must be ", shape, ", not ", state.shape()});
  const Values weights = split_along(call.input(4), 0, {x.dim(2), shape[1]});
  const LstmSettings settings = lstm_settings(call, 5, kSecondVersion);
  const Dim steps = extent_from(call, 0);
  require(call.graph(), max(steps - x.dim(0), 0), {"cannot take ", steps, " steps along ", x.shape()});
  const Value projected = matmul(slice_axis(x, 0, 0, steps), weights[0]) + call.input(8);
  const Recurrence recurrence{{projected}, initial, std::vector(kLstmOutputs, initial[0].type())};
  Values results = recur(recurrence, [&](const Capture& outer, const Values& elements, const Values& state) {
    LstmSettings inner = settings;
    for (Value& peephole : inner.peepholes) peephole = outer(peephole);
    Values next = lstm_step(matmul(state[1], outer(weights[1])) + elements[0], state[0], inner);
    next.insert(next.begin(), {next[kMemory], next[kHidden]});
    return next;
  });
  results.erase(results.begin(), results.begin() + initial.size());
  for (Value& result : results) result = pad(result, scalar_like(x, 0), Shape(3), {x.dim(0) - steps, 0, 0});
  return results;
}

Values gru_cell(Call& call) {
  const Value x = call.input(0);
  const Value hidden = call.input(1);
  const Values gates =
      split_along(sigmoid(joint_product(x, hidden, call.input(2)) + call.input(4)), 1, Shape(2, hidden.dim(1)));
  const Value candidate = tanh(joint_product(x, hidden * gates[0], call.input(3)) + call.input(5));
  return {gates[0], gates[1], candidate, gates[1] * (hidden - candidate) + candidate};
}

}  // namespace

Operators recurrent_operators() {
  return {
      {"BlockLSTM", lstm_over_time<false>},
      {"BlockLSTMV2", lstm_over_time<true>},
      {"GRUBlockCell", gru_cell},
      {"LSTMBlockCell", lstm_cell},
  };
}

}  // namespace kiln::tensorflow
