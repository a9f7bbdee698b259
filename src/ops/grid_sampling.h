// Reading images at the points of a grid. A grid is [batch, positions..., coordinate]. Its coordinates name the spatial
// axes from the last to the first, and run from -1 to 1 across an image.
#pragma once

#include "ops/resampling.h"

namespace kiln::ops {

struct GridSampling {
  /// What lies beyond an image.
  enum class Outside { kZeros, kEdge, kReflection };

  Interpolation interpolation = Interpolation::kLinear;
  Outside outside = Outside::kZeros;
  /// Whether -1 and 1 are the middles of the outermost elements, and not their outer edges.
  bool align_corners = false;
};

/// From [batch, channels, spatial...] to [batch, channels, positions...]. Interpolated integers are truncated.
Value grid_sample(Value x, Value grid, const GridSampling& sampling);

/// The grid of an image of `extents`, moved by the matrices `theta` [batch, coordinate, coordinate + 1].
Value affine_grid(Value theta, const Shape& extents, bool align_corners);

}  // namespace kiln::ops
