// Pools that are given the extents of their result, which are those of the last axes. Of `m` bins along an axis of `n`,
// bin `i` runs from floor(i * n / m) up to ceil((i + 1) * n / m), so neighbours may overlap.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value adaptive_average_pool(Value x, const Shape& extents);
Value adaptive_max_pool(Value x, const Shape& extents);
/// Where the first greatest element of each bin is, as its int64 row-major position among the pooled axes.
Value adaptive_max_pool_positions(Value x, const Shape& extents);

}  // namespace kiln::ops
