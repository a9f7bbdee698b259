// Operators that scale elements by statistics of their neighbours.
#include "import/onnx/operators/operators.h"
#include "ops/norms.h"
#include "ops/statistics.h"
#include "ops/training_mode.h"

namespace kiln::onnx {
namespace {

using namespace ops;

double epsilon(Call& call) { return call.real("epsilon", 1e-5); }

/// The first input, in a type at least as wide as the one that the node asks for its statistics.
Value stashed(Call& call) {
  const Value x = widened(call.input(0));
  return call.dtype("stash_type", DType::kFloat32) == DType::kFloat64 ? cast(x, DType::kFloat64) : x;
}

Ints axes_from(Value x, std::int64_t axis) { return axes_between(normalize_axis(axis, x.rank()), x.rank()); }

/// Before opset 13 the input is a matrix, whose rows take in every axis from the given one.
Ints softmax_axes(Call& call) {
  return call.opset() < 13 ? axes_from(call.input(0), call.integer("axis", 1)) : Ints{call.integer("axis", -1)};
}

Value any_log_softmax(Call& call) {
  return cast(log_softmax(widened(call.input(0)), softmax_axes(call)), call.input(0).dtype());
}

Value hardmax(Call& call) {
  const Value x = call.input(0);
  const Ints axes = normalize_axes(softmax_axes(call), x.rank());
  const auto first = x.shape().begin() + axes.front();
  const auto last = first + axes.size();
  const Value rows =
      reshape(x, {product({x.shape().begin(), first}), product({first, last}), product({last, x.shape().end()})});
  const Value chosen = arg_extremum(Function::kMax, rows, 1);
  return reshape(cast(equal(coordinate(call.graph(), rows.shape(), 1), chosen), x.dtype()), x.shape());
}

/// Normalises with the statistics of the batch, and moves the running ones towards them.
Values training_batch_normalization(Call& call) {
  const Value x = widened(call.input(0));
  expect_rank(x, 2);
  Ints axes = axes_between(1, x.rank());
  axes[0] = 0;
  const Value average = mean(x, axes);
  const Value spread = squeeze(variance(x, axes), axes);
  const double momentum = call.real("momentum", 0.9);
  const auto running = [&](Value before, Value present) {
    const Value kept = reshape(cast(before, x.dtype()), present.shape()) * momentum;
    return cast(present * (1 - momentum) + kept, before.dtype());
  };
  return {training_batch_norm(call.input(0), call.input(1), call.input(2), call.input(3), call.input(4), epsilon(call),
                              1 - momentum),
          running(call.input(3), average), running(call.input(4), spread)};
}

Values batch_normalization(Call& call) {
  call.ignore("momentum");
  call.ignore("is_test");
  if (!call.flag("spatial", true)) unsupported("spatial = 0 is not supported");
  // Before opset 14, a node asks for training by having more outputs.
  if (call.opset() < 14 ? call.has_output_from(1) : call.flag("training_mode"))
    return training_batch_normalization(call);
  return {batch_norm(call.input(0), call.input(1), call.input(2), call.input(3), call.input(4), epsilon(call))};
}

Value scale_channels(Value x, Value scale, Value bias) {
  const Value scaled = x * per_channel(scale, x);
  return scaled + per_channel(bias, x);
}

Value instance_normalization(Call& call) {
  const Value x = call.input(0);
  return scale_channels(standardize(x, axes_from(x, 2), epsilon(call)), call.input(1), call.input(2));
}

Value group_normalization(Call& call) {
  const Value x = stashed(call);

  const Value y = cast(standardize_groups(x, call.integer("num_groups"), epsilon(call)), call.input(0).dtype());
  // The scale and bias had an element for each group, and now have one for each channel.
  if (call.opset() < 21) return reshape(scale_channels(y, call.input(1), call.input(2)), x.shape());
  return scale_channels(reshape(y, x.shape()), call.input(1), call.input(2));
}

Values layer_normalization(Call& call) {
  const Value x = stashed(call);
  const Ints axes = axes_from(x, call.integer("axis", -1));
  Value y = cast(standardize(x, axes, epsilon(call)), call.input(0).dtype());
  y = y * broadcast_to(call.input(1), x.shape());
  if (const Value bias = call.optional_input(2)) y = y + broadcast_to(bias, x.shape());
  if (!call.has_output_from(1)) return {y};
  const DType dtype = call.dtype("stash_type", DType::kFloat32);
  return {y, cast(mean(x, axes, kKeepDims), dtype), cast(1.0 / sqrt(variance(x, axes) + epsilon(call)), dtype)};
}

/// The second output is ONNX Runtime's, which calls this SimplifiedLayerNormalization.
Values rms_normalization(Call& call) {
  const Value x = stashed(call);
  const Value scale = call.input(1);
  const Value factor = inverse_root_mean_square(x, axes_from(x, call.integer("axis", -1)), epsilon(call));
  const Value y = cast(x * factor, scale.dtype());
  return {y * broadcast_to(scale, x.shape()), cast(factor, call.dtype("stash_type", DType::kFloat32))};
}

Value mean_variance_normalization(Call& call) {
  const Value x = widened(call.input(0));
  const Ints axes = call.integers("axes", Ints{0, 2, 3});
  const Value centered = x - mean(x, axes, kKeepDims);
  const Value deviation = sqrt(mean(centered * centered, axes, kKeepDims));
  return cast(centered / (deviation + call.real("epsilon", 1e-9)), call.input(0).dtype());
}

Value lp_normalization(Call& call) {
  const Value x = widened(call.input(0));
  const Ints axes{call.integer("axis", -1)};
  const std::int64_t p = call.integer("p", 2);
  if (p != 1 && p != 2) fail("p must be 1 or 2, not ", p);
  const Value norm = p == 1 ? sum(abs(x), axes, kKeepDims) : sqrt(sum(x * x, axes, kKeepDims));
  const Value zero = scalar_like(x, 0);
  const Value quotient = x / norm;
  return cast(where(equal(norm, zero), zero, quotient), call.input(0).dtype());
}

Value local_response_normalization(Call& call) {
  const Value x = widened(call.input(0));
  expect_rank(x, 2);
  const Dim size = call.integer("size");
  const Value total = sum_of_squares_near(x, 1, floor_div(size - 1, 2), floor_div(size, 2));
  const Value base = total * (call.real("alpha", 1e-4) / size.value()) + call.real("bias", 1);
  return cast(x * exp(log(base) * -call.real("beta", 0.75)), call.input(0).dtype());
}

}  // namespace

Operators normalization_operators() {
  return {
      {"BatchNormalization", batch_normalization},
      {"GroupNormalization", group_normalization},
      {"Hardmax", hardmax},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", any_log_softmax},
      {"LpNormalization", lp_normalization},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
      {"SimplifiedLayerNormalization", rms_normalization},
      {"Softmax", [](Call& call) { return softmax(call.input(0), softmax_axes(call)); }},
  };
}

}  // namespace kiln::onnx
