// Resizing a tensor, one axis at a time.
#pragma once

#include "ops/resampling.h"

namespace kiln::ops {

struct Resizing {
  /// Where an element of the result lies in the operand. ONNX's Resize defines each.
  enum class Mapping {
    kHalfPixel,
    kHalfPixelSymmetric,
    kPytorchHalfPixel,
    kAlignCorners,
    kAsymmetric,
    kTfHalfPixel,
    kCrop,
  };
  /// Which element counts as the nearest.
  enum class Rounding { kHalfDown, kHalfUp, kDown, kUp, kDownUnlessShrinking };

  Filter filter;
  Mapping mapping = Mapping::kAsymmetric;
  Rounding rounding = Rounding::kDown;
  bool antialias = false;
  double outside = 0;  // what a crop has beyond the operand
};

/// What becomes of one axis. The values are float32 scalars, and give faster code if they are constants.
struct Stretch {
  std::int64_t axis;
  Dim extent;
  Value scale;  // need not be the ratio of the extents
  /// The ends of a crop, where 0 is the first element and 1 the last.
  Value start;
  Value end;
};

/// An extent as the float32 scalar that scales are computed from.
Value real_extent(Graph& graph, const Dim& extent);

/// Integers are interpolated as floats, then rounded and saturated.
Value resize(Value x, std::vector<Stretch> stretches, const Resizing& resizing);

}  // namespace kiln::ops
