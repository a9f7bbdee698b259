// Taking the windows of an image as columns, and its adjoint.
#pragma once

#include "ops/windowed.h"

namespace kiln::ops {

/// From [batch, channels, spatial...] to [batch, channels * elements of a window, window]. The padding is zeros.
Value window_columns(Value x, const Shape& sizes, const Sliding& sliding);

/// Sums `windows` [batch, channels * elements of a window, window] into an image [batch, channels, extents...]. What
/// falls in the padding is dropped.
Value overlap_add(Value windows, const Shape& extents, const Shape& sizes, const Sliding& sliding);

}  // namespace kiln::ops
