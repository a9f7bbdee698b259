#include "ops/overlaps.h"

#include <cmath>

#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"

namespace kiln::ops {

Value overlaps_with(Value boxes, Value place) {
  const Values corners{slice_axis(boxes, 1, 0, 2), slice_axis(boxes, 1, 2, 2)};
  const Value low = minimum(corners[0], corners[1]);
  const Value high = maximum(corners[0], corners[1]);
  const Value areas = reduce(Function::kMul, high - low, {1});
  const Value shared_high = minimum(high, gather(high, {place}));
  const Value shared =
      reduce(Function::kMul, clamp(shared_high - maximum(low, gather(low, {place})), 0, INFINITY), {1});
  return where(cast(shared, DType::kBool), shared / (areas + gather(areas, {place}) - shared), shared);
}

}  // namespace kiln::ops
