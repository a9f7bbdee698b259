// Resizing as TensorFlow, TFLite and Keras define it. Images are [batch, spatial..., channels], and `extents` has an
// element for each spatial axis. Positions are computed as they compute them, so that ties fall the same way.
#pragma once

#include "ops/resampling.h"

namespace kiln::ops {

/// With neither, the first elements of the two images coincide. tf.image.resize and Keras use half pixels.
struct PixelGrid {
  bool align_corners = false;
  bool half_pixel_centers = false;
};

/// The nearest element keeps its type. The others give float32.
Value resize_image(Value x, const Shape& extents, Interpolation interpolation, const PixelGrid& grid);

/// The mean of the area that each element covers, as float32.
Value resize_image_by_area(Value x, const Shape& extents, bool align_corners = false);

enum class ImageKernel { kBox, kTriangle, kKeysCubic, kMitchellCubic, kGaussian, kLanczos1, kLanczos3, kLanczos5 };

struct ImageScaling {
  ImageKernel kernel;
  /// Whether the kernel widens where the image shrinks.
  bool antialias = false;
  /// Float32 vectors with an element for each spatial axis. Null means the ratios of the extents, and no translation.
  Value scales;
  Value translations;
};

/// Gives float32, which is zero beyond the image.
Value scale_image(Value x, const Shape& extents, const ImageScaling& scaling);

}  // namespace kiln::ops
