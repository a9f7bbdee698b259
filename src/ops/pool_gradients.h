// The gradients of pooling. Each element of the image collects from the few windows that hold it, so no tensor has an
// element for each place in each window. Tensors are [batch, channels, spatial...].
#pragma once

#include "ops/windowed.h"

namespace kiln::ops {

/// Of an image of that shape, from the gradient of the sum of each window.
Value sum_pool_gradient(Value gradient, const Shape& image, const Shape& sizes, const Sliding& sliding);

/// Each window gives its gradient to the element at its row-major position among the spatial axes.
Value max_pool_gradient(Value gradient, Value positions, const Shape& image, const Shape& sizes,
                        const Sliding& sliding);

}  // namespace kiln::ops
