#include "ops/normalization.h"

#include "ops/control.h"
#include "ops/gradients.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

Value widened(Value x) { return cast(x, compute_type(x.dtype())); }

Values softmax_body(const Values& operands, const Attributes& attributes) {
  const Ints axes = attributes.integers("axes");
  const Value x = widened(operands[0]);
  const Value e = exp(x - reduce(Function::kMax, x, axes, kKeepDims));
  return {cast(e * (1.0 / sum(e, axes, kKeepDims)), operands[0].dtype())};
}

Values softmax_gradient(const Node& node, Value gradient) {
  const Value y = widened(node.result());
  const Value wide = widened(gradient);
  const Value expected = sum(times_slope(wide, y), node.attributes.integers("axes"), kKeepDims);
  return {cast(times_slope(wide - expected, y), gradient.dtype())};
}

/// `x` less its mean, and one over its deviation.
std::pair<Value, Value> centered_and_factor(Value x, const Attributes& attributes) {
  const Ints axes = attributes.integers("axes");
  // Two passes: the mean of the squares less the square of the mean cancels catastrophically.
  const Value centered = x - mean(x, axes, kKeepDims);
  const Value variance = mean(centered * centered, axes, kKeepDims);
  return {centered, 1.0 / sqrt(variance + attributes.real("epsilon"))};
}

Values standardize_body(const Values& operands, const Attributes& attributes) {
  const auto [centered, factor] = centered_and_factor(widened(operands[0]), attributes);
  return {cast(centered * factor, operands[0].dtype())};
}

Values standardize_gradient(const Node& node, Value gradient) {
  const Ints axes = node.attributes.integers("axes");
  const auto [centered, factor] = centered_and_factor(widened(node.operands[0]), node.attributes);
  const Value y = centered * factor;
  const Value wide = widened(gradient);
  const Value shifted = wide - mean(wide, axes, kKeepDims);
  const Value along = times_slope(mean(times_slope(wide, y), axes, kKeepDims), y);
  return {cast(times_slope(shifted - along, factor), gradient.dtype())};
}

Values batch_norm_body(const Values& operands, const Attributes& attributes) {
  const Value x = widened(operands[0]);
  const auto vector = [&](int operand) { return per_channel(cast(operands[operand], x.dtype()), x); };
  const Value deviation = sqrt(vector(4) + attributes.real("epsilon"));
  const Value scale = vector(1) / deviation;
  const Value centered = x - vector(3);
  const Value scaled = centered * scale;
  return {cast(scaled + vector(2), operands[0].dtype())};
}

const Op kSoftmax{.name = "softmax", .arity = 1, .body = softmax_body, .gradient = softmax_gradient};
const Op kStandardize{.name = "standardize", .arity = 1, .body = standardize_body, .gradient = standardize_gradient};
const Op kBatchNorm{.name = "batch_norm", .arity = 5, .body = batch_norm_body};

}  // namespace

Family normalization_ops() { return {&kSoftmax, &kStandardize, &kBatchNorm}; }

Value softmax(Value x, const Ints& axes) { return emit(kSoftmax, {x}, {{"axes", axes}}); }

Value standardize(Value x, const Ints& axes, double epsilon) {
  return emit(kStandardize, {x}, {{"axes", axes}, {"epsilon", epsilon}});
}

Value batch_norm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon) {
  return emit(kBatchNorm, {x, scale, bias, mean, variance}, {{"epsilon", epsilon}});
}

bool is_batch_norm(const Node& node) { return node.op == &kBatchNorm; }

Value per_channel(Value vector, Value x) {
  vector =
      require_shape(vector, {x.dim(1)}, {"expected a value for each channel of ", x.shape(), ", not ", vector.shape()});
  Shape shape(x.rank() - 1, 1);
  shape[0] = x.dim(1);
  return reshape(vector, shape);
}

}  // namespace kiln::ops
