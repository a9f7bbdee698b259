#include "ops/products.h"

#include "ops/ops.h"
#include "ops/rearranging.h"
#include "support/error.h"

namespace kiln::ops {

Value cross(Value a, Value b, std::int64_t axis) {
  require(a.graph(), a.dim(axis) - 3, {cat("axis ", axis, " of "), a.shape(), " must have three elements"});
  const auto term = [&](int shift) {
    const Value left = roll(a, axis, -shift);
    return left * roll(b, axis, shift);
  };
  const Value forwards = term(1);
  return forwards - term(-1);
}

Value kronecker(Value a, Value b) {
  a = with_rank(a, b.rank());
  b = with_rank(b, a.rank());
  Shape outer;
  Shape inner;
  Shape whole;
  for (std::int64_t axis = 0; axis < a.rank(); ++axis) {
    outer.insert(outer.end(), {a.dim(axis), 1});
    inner.insert(inner.end(), {1, b.dim(axis)});
    whole.push_back(a.dim(axis) * b.dim(axis));
  }
  a = reshape(a, outer);
  return reshape(a * reshape(b, inner), whole);
}

}  // namespace kiln::ops
