#include "ops/statistics.h"

#include "ops/map.h"
#include "ops/reductions.h"

namespace kiln::ops {

Value variance(Value x, const Ints& axes) {
  const Value centered = x - mean(x, axes, kKeepDims);
  return mean(centered * centered, axes, kKeepDims);
}

Value inverse_root_mean_square(Value x, const Ints& axes, double epsilon) {
  return 1.0 / sqrt(mean(x * x, axes, kKeepDims) + epsilon);
}

Value log_softmax(Value x, const Ints& axes) {
  const Value shifted = x - reduce(Function::kMax, x, axes, kKeepDims);
  // The greatest element adds exactly one to the sum. Kept out of it, that cannot round away the others.
  const Value zero = scalar_like(x, 0);
  const Value is_greatest = equal(shifted, zero);
  const Value ties = sum(cast(is_greatest, x.dtype()), axes, kKeepDims) - 1;
  const Value others = sum(where(is_greatest, zero, exp(shifted)), axes, kKeepDims);
  return shifted - map(Function::kLog1p, {others + ties});
}

}  // namespace kiln::ops
