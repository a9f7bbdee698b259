#include "ops/norms.h"

#include <cmath>

#include "ops/arithmetic.h"
#include "ops/gradients.h"
#include "ops/ops.h"
#include "support/error.h"

namespace kiln::ops {

Value log_sum_exp(Value x, const Ints& axes, KeepDims keep) {
  const Value largest = stop_gradient(reduce(Function::kMax, x, axes, kKeepDims));
  const Value shift = where(is_finite(largest), largest, scalar_like(x, 0));
  const Value result = log(sum(exp(x - shift), axes, kKeepDims)) + shift;
  return keep ? result : squeeze(result, axes);
}

Value vector_norm(Value x, double order, const Ints& axes, KeepDims keep) {
  if (order == 0) return sum(cast(cast(x, DType::kBool), x.dtype()), axes, keep);
  if (order == 1) return sum(abs(x), axes, keep);
  if (order == 2) return sqrt(flat_at_zero(sum(x * x, axes, keep)));
  if (std::isinf(order)) return reduce(order > 0 ? Function::kMax : Function::kMin, abs(x), axes, keep);
  const auto raised = [](Value y, double exponent) { return power(y, scalar_like(y, exponent)); };
  return raised(flat_at_zero(sum(raised(abs(x), order), axes, keep)), 1 / order);
}

Value standardize_groups(Value x, std::int64_t groups, double epsilon) {
  require(x.graph(), groups < 1 ? 1 : mod(x.dim(1), groups), {x.shape(), cat(" has no ", groups, " equal groups")});
  Shape shape = x.shape();
  shape[1] = floor_div(shape[1], groups);
  shape.insert(shape.begin() + 1, groups);
  return standardize(reshape(x, shape), axes_between(2, shape.size()), epsilon);
}

Value sum_of_squares_near(Value x, std::int64_t axis, const Dim& before, const Dim& after) {
  axis = normalize_axis(axis, x.rank());
  Shape leading(x.rank());
  Shape trailing(x.rank());
  leading[axis] = before;
  trailing[axis] = after;
  const Value squares = x * x;
  return sum(window(pad(squares, scalar_like(x, 0), leading, trailing), {axis}, {before + after + 1}, {1}, {1}), {-1});
}

}  // namespace kiln::ops
