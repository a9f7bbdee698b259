// The adjoint of convolution.
#pragma once

#include "ops/windowed.h"

namespace kiln::ops {

/// With weights [channels, outputs / groups, sizes...]. The padding is taken off the result; negative padding adds
/// zeros to it. `sliding` has an element for each spatial axis.
Value conv_transpose(Value x, Value weights, const Sliding& sliding, std::int64_t groups = 1);

}  // namespace kiln::ops
