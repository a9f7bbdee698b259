// Convolution whose taps are moved by data.
#pragma once

#include "ops/windowed.h"

namespace kiln::ops {

/// The channels fall into `groups`, each of which moves its taps in its own way.
struct Deformation {
  Value offsets;  // [batch, groups * taps * spatial axes, positions...]
  Value mask;     // [batch, groups * taps, positions...], a factor for each tap; may be null
  std::int64_t groups = 1;
};

/// `conv` on floats, with each tap read by linear interpolation. There are zeros beyond the image.
Value deformable_conv(Value x, Value weights, const Deformation& deformation, const Sliding& sliding,
                      std::int64_t groups = 1);

}  // namespace kiln::ops
