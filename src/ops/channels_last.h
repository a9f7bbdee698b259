// Convolution and pooling as TensorFlow, TFLite and Keras define them. Tensors are [batch, spatial..., channels].
#pragma once

#include "ops/windowed.h"

namespace kiln::ops::channels_last {

/// How a window moves, with an element for each spatial axis. An empty list stands for ones, or for no padding.
struct Sweep {
  Ints strides;
  Ints dilations;
  /// Pads so that there is a window for each stride, and has no use for `before` and `after`.
  bool same = false;
  Shape before;
  Shape after;
};

/// The same for windows of `sizes` on an image of `extents`, with nothing left out.
Sliding sliding_of(const Sweep& sweep, const Shape& extents, const Shape& sizes);
/// The extents between the first axis and the last.
Shape spatial_extents(Value x);

/// With weights [sizes..., channels / groups, outputs], whose shape decides the number of groups.
Value conv(Value x, Value weights, const Sweep& sweep);
/// With weights [sizes..., channels, outputs of each channel].
Value depthwise_conv(Value x, Value weights, const Sweep& sweep);
/// The adjoint of `conv` on an image of `extents`. The weights are that one's: [sizes..., outputs / groups, channels].
Value conv_transpose(Value x, Value weights, const Shape& extents, const Sweep& sweep, std::int64_t groups = 1);

/// Padding takes no part in either.
Value max_pool(Value x, const Shape& sizes, const Sweep& sweep);
Value average_pool(Value x, const Shape& sizes, const Sweep& sweep);

/// Every window, as [batch, positions..., sizes..., channels]. The padding holds the scalar `fill`.
Value patches(Value x, Value fill, const Shape& sizes, const Sweep& sweep);

}  // namespace kiln::ops::channels_last
