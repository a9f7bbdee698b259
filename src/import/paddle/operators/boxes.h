// Boxes, whose last axis is left, top, right and bottom.
#pragma once

#include "import/paddle/operators/operators.h"

namespace kiln::paddle {

/// Each is a point, with x and y along its last axis.
inline Value least_corner(Value boxes) { return ops::slice_axis(boxes, -1, 0, 2); }
inline Value greatest_corner(Value boxes) { return ops::slice_axis(boxes, -1, 2, 2); }

/// In pixels a box includes its last row and column, so `margin` is then one.
inline Value sides_of(Value boxes, double margin) { return greatest_corner(boxes) - least_corner(boxes) + margin; }

/// Zero where a side is negative without the margin.
Value area_within(Value sides, double margin);

/// Moves `priors` by the first two `deltas`, in their own sides, and scales them by the exponentials of the other two.
Value decode_boxes(Value priors, Value deltas, double margin);

/// Fails unless `boxes` has that rank, and four numbers for each.
Value checked_boxes(Value boxes, std::int64_t rank);

/// How many of `images`, the image of each box, are each of a batch, as int32.
Value count_by_image(Value images, const Dim& batch);

}  // namespace kiln::paddle
