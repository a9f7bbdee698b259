// The adjoint of taking windows.
#pragma once

#include "ops/windowed.h"

namespace kiln::ops {

/// Sums `windows` [batch, channels * elements of a window, window] into an image [batch, channels, extents...]. What
/// falls in the padding is dropped.
Value overlap_add(Value windows, const Shape& extents, const Shape& sizes, const Sliding& sliding);

}  // namespace kiln::ops
