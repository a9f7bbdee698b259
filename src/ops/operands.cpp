#include "ops/operands.h"

#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {

Value widened(Value x) {
  if (!is_float(x.dtype())) fail("expected floats, not ", x.type());
  return cast(x, compute_type(x.dtype()));
}

Value as_scalar(Value x) { return reshape(x, {}); }
Value flattened(Value x) { return reshape(x, {product(x.shape())}); }

void expect_rank(Value x, std::int64_t least) {
  if (x.rank() < least) fail("expected a rank of at least ", least, ", not ", x.shape());
}

}  // namespace kiln::ops
