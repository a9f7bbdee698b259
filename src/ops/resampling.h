// Reading an axis between its elements. `positions` is a vector of floats, whose length the axis takes. Beyond its ends
// an axis repeats the element there.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

enum class Interpolation { kNearest, kLinear, kCubic };

struct Filter {
  Interpolation interpolation = Interpolation::kLinear;
  double cubic_slope = -0.75;  // of Keys' kernel, at a distance of one
  /// Shares the weight of the neighbours beyond the ends among the others.
  bool exclude_outside = false;
};

/// For positions that are whole numbers.
Value take_clamped(Value x, std::int64_t axis, Value positions);

/// With a linear or a cubic filter.
Value resample(Value x, std::int64_t axis, Value positions, const Filter& filter);

/// The same with the filter made wider by the inverse of the scalar `scale`, if that is less than one.
Value resample_antialiased(Value x, std::int64_t axis, Value positions, const Filter& filter, Value scale);

/// A vector with an element for each of `axis`, shaped to broadcast against `x`.
Value along_axis(Value vector, Value x, std::int64_t axis);

}  // namespace kiln::ops
