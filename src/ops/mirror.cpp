#include "ops/mirror.h"

#include "ops/control.h"
#include "ops/joining.h"
#include "ops/views.h"

namespace kiln::ops {

Value with_mirror_images(Value x, const Shape& before, const Shape& after, int skipped) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (before[axis] == 0 && after[axis] == 0) continue;
    require(x.graph(), max(max(before[axis], after[axis]) - max(x.dim(axis) - skipped, 0), 0),
            {"cannot mirror ", before, " and ", after, " of ", x.shape()});
    const Value leading = slice_axis(x, axis, before[axis] - 1 + skipped, before[axis], -1);
    x = concat({leading, x, slice_axis(x, axis, x.dim(axis) - 1 - skipped, after[axis], -1)}, axis);
  }
  return x;
}

}  // namespace kiln::ops
