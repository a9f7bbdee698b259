// What the layers on images share. They are written for channels last.
#pragma once

#include "import/keras/layers/layers.h"
#include "ops/channels_last.h"

namespace kiln::keras {

/// The layer's input, which must have `rank` spatial axes, with its channels last.
Value image_input(Call& call, std::int64_t rank);
/// An image with its channels last, in the layer's `data_format`.
Value image_output(Call& call, Value image);

/// From `strides`, `dilation_rate` and `padding`.
ops::channels_last::Sweep sweep_of(Call& call, const Ints& sizes);
/// A convolution's kernel, [kernel_size..., first, second].
Value spatial_kernel(Call& call, const std::string& name, std::int64_t rank, const Dim& first, const Dim& second);

/// tf.image.resize of [batch, height, width, channels]. It gives float32, unless `method` is "nearest".
Value resize_like_tensorflow(Value image, const Shape& extents, const std::string& method, bool antialias = false);

}  // namespace kiln::keras
