#include "ops/statistics.h"

#include "ops/gradients.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"

namespace kiln::ops {
namespace {

Values log_softmax_body(const Values& operands, const Attributes& attributes) {
  const Ints axes = attributes.integers("axes");
  const Value x = operands[0];
  const Value shifted = x - reduce(Function::kMax, x, axes, kKeepDims);
  // The greatest element adds exactly one to the sum. Kept out of it, that cannot round away the others.
  const Value zero = scalar_like(x, 0);
  const Value is_greatest = equal(shifted, zero);
  const Value ties = sum(cast(is_greatest, x.dtype()), axes, kKeepDims) - 1;
  const Value others = sum(where(is_greatest, zero, exp(shifted)), axes, kKeepDims);
  return {shifted - map(Function::kLog1p, {others + ties})};
}

Values log_softmax_gradient(const Node& node, Value gradient) {
  const Value total = sum(gradient, node.attributes.integers("axes"), kKeepDims);
  return {gradient - times_slope(total, exp(node.result()))};
}

const Op kLogSoftmax{.name = "log_softmax", .arity = 1, .body = log_softmax_body, .gradient = log_softmax_gradient};

}  // namespace

Family statistics_ops() { return {&kLogSoftmax}; }

Value variance(Value x, const Ints& axes) {
  const Value centered = x - mean(x, axes, kKeepDims);
  return mean(centered * centered, axes, kKeepDims);
}

Value inverse_root_mean_square(Value x, const Ints& axes, double epsilon) {
  return 1.0 / sqrt(mean(x * x, axes, kKeepDims) + epsilon);
}

Value log_softmax(Value x, const Ints& axes) { return emit(kLogSoftmax, {x}, {{"axes", axes}}); }

}  // namespace kiln::ops
