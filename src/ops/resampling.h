// Reading an axis between its elements. `positions` is a vector of floats, whose length the axis takes. Beyond its ends
// an axis repeats the element there.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// For positions that are whole numbers.
Value take_clamped(Value x, std::int64_t axis, Value positions);

Value interpolate_linear(Value x, std::int64_t axis, Value positions);

/// Keys' cubic convolution.
struct Cubic {
  double slope = -0.75;  // of the kernel, at a distance of one
  /// Shares the weight of the neighbours beyond the ends among the others.
  bool exclude_outside = false;
};
Value interpolate_cubic(Value x, std::int64_t axis, Value positions, const Cubic& cubic);

}  // namespace kiln::ops
