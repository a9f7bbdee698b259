// Plain recurrent layers and SVDF. Each overwrites the input that holds its state.
#include "import/tflite/operators/recurrent.h"

#include "import/shaping.h"
#include "import/tflite/operators/operators.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

/// `first` is the position of the weights, which the recurrent weights, the bias and the state follow.
Value rnn_layer(Call& call, const Direction& direction, std::size_t first, std::size_t auxiliary_weights = 0) {
  Value x = direction.input;
  Value weights = call.weights(first);
  if (direction.auxiliary) {
    x = concat({x, direction.auxiliary}, -1);
    weights = concat({weights, call.weights(auxiliary_weights)}, -1);
  }
  const Value bias = call.number(first + 2);
  const RecurrentLayer layer{weights, call.weights(first + 1), bias, scalar_like(bias, 0), {}, direction.reverse};
  const Values results = rnn(x, call.state(first + 3, {x.dim(1), weights.dim(0)}), layer, recurrent_activation(call));
  call.update(first + 3, results[1]);
  return results[0];
}

Value rnn_step(Call& call) { return squeeze(rnn_layer(call, {expand_dims(call.number(0), {0})}, 1), {0}); }

Value sequence_rnn(Call& call) {
  const bool time_major = call.flag("time_major");
  return time_first(rnn_layer(call, {time_first(call.number(0), time_major)}, 1), time_major);
}

Values bidirectional_rnn(Call& call) {
  return in_both_directions(call, call.optional_number(9), bool(call.optional_item(10)), call.flag("time_major"),
                            [&](const Direction& direction) {
                              return direction.reverse ? rnn_layer(call, direction, 5, 11)
                                                       : rnn_layer(call, direction, 1, 10);
                            });
}

/// Each filter projects the input, remembers its last few projections, and weighs those. A unit sums `rank` filters.
Value svdf(Call& call) {
  enum { kInput, kFeatureWeights, kTimeWeights, kBias, kState };
  const bool is_quantized = call.is_quantized();
  const auto operand = [&](int position) {
    return is_quantized ? centered(call, position, kInt32) : call.weights(position);
  };
  const auto factor = [&](int a, int b, const Declared& to) {
    return float(call.operand(a).scale()) * float(call.operand(b).scale()) / float(to.scale());
  };
  const Activation activation = recurrent_activation(call);

  const Value x = operand(kInput);
  Value newest = contract(x, operand(kFeatureWeights), {"bi", "fi", "bf"});
  if (is_quantized)
    newest = cast(saturate(rescale(newest, factor(kInput, kFeatureWeights, call.operand(kState))), 16), kInt32);
  const Value weights = operand(kTimeWeights);
  const Dim& length = weights.dim(1);
  const Value past =
      reshape(call.state(kState, {x.dim(0), weights.dim(0) * length}), {x.dim(0), weights.dim(0), length});
  const Value memory = concat({cast(slice_axis(past, 2, 1, length - 1), newest.dtype()), expand_dims(newest, {2})}, 2);
  call.update(kState, reshape(memory, {x.dim(0), weights.dim(0) * length}));

  Value y = sum(reshape_to(sum(memory * weights, {2}), {x.dim(0), -1, call.option("rank")}), {2});
  if (const Value bias = call.optional_number(kBias)) y = y + bias;
  // The integer kernel leaves its activation to the range of the output.
  return is_quantized ? as_codes(rescale(y, factor(kState, kTimeWeights, call.result())), call.result())
                      : activation(y);
}

}  // namespace

Activation recurrent_activation(Call& call) {
  call.ignore("asymmetric_inputs");  // of a hybrid layer, which computes in floats
  return call.text("activation", "") == "tanh" ? Activation(ops::tanh) : [bounds = fused_activation(call)](Value x) {
    return bounded(x, bounds);
  };
}

Value time_first(Value x, bool time_major) {
  expect_exact_rank(x, 3);
  return time_major ? x : transpose(x, {1, 0, 2});
}

Values in_both_directions(Call& call, Value auxiliary, bool has_auxiliary_weights, bool time_major,
                          const std::function<Value(const Direction&)>& layer) {
  const Value x = time_first(call.number(0), time_major);
  if (auxiliary) auxiliary = time_first(auxiliary, time_major);
  const Value shared = has_auxiliary_weights ? auxiliary : Value();
  const Value forward = time_first(layer({x, shared, false}), time_major);
  const Value backward = time_first(layer({auxiliary && !shared ? auxiliary : x, shared, true}), time_major);
  return call.flag("merge_outputs") ? Values{concat({forward, backward}, -1)} : Values{forward, backward};
}

Operators recurrent_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_RNN", bidirectional_rnn},
      {"RNN", rnn_step},
      {"SVDF", svdf},
      {"UNIDIRECTIONAL_SEQUENCE_RNN", sequence_rnn},
  };
}

}  // namespace kiln::tflite
