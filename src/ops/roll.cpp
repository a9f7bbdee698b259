#include "ops/roll.h"

#include "ops/joining.h"
#include "ops/views.h"

namespace kiln::ops {

Value roll(Value x, std::int64_t axis, const Dim& shift) {
  const Dim& extent = x.dim(axis);
  const Dim wrapped = min(max(mod(shift, max(extent, 1)), 0), extent);
  if (wrapped == 0) return x;
  return concat({slice_axis(x, axis, extent - wrapped, wrapped), slice_axis(x, axis, 0, extent - wrapped)}, axis);
}

}  // namespace kiln::ops
