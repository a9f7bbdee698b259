#include "import/keras/layers/spatial.h"

#include "ops/image_resizing.h"

namespace kiln::keras {

using namespace ops;

Value image_input(Call& call, std::int64_t rank) {
  const Value x = call.operand().value();
  if (x.rank() != rank + 2) fail("expected a batch, channels and ", rank, " more axes, not ", x.shape());
  return call.is_channels_first() ? move_axis(x, 1, -1) : x;
}

Value image_output(Call& call, Value image) { return call.is_channels_first() ? move_axis(image, -1, 1) : image; }

channels_last::Sweep sweep_of(Call& call, const Ints& sizes) {
  enum Padding { kValid, kSame, kCausal };
  const std::int64_t rank = std::ssize(sizes);
  const auto padding = call.choice<Padding>("padding", {{"valid", kValid}, {"same", kSame}, {"causal", kCausal}});
  channels_last::Sweep sweep{call.per_axis("strides", rank, sizes), call.per_axis("dilation_rate", rank, Ints(rank, 1)),
                             padding == kSame};
  if (padding == kCausal) sweep.before = {(sizes[0] - 1) * sweep.dilations[0]};
  return sweep;
}

Value spatial_kernel(Call& call, const std::string& name, std::int64_t rank, const Dim& first, const Dim& second) {
  if (call.backend() == "theano") {
    unsupported("Theano stored its kernels flipped; load the model in Keras 2.2 with TensorFlow, and save it again");
  }
  Shape shape = to_shape(call.per_axis("kernel_size", rank));
  shape.insert(shape.end(), {first, second});
  return call.weight(name, shape);
}

Value resize_like_tensorflow(Value image, const Shape& extents, const std::string& method, bool antialias) {
  constexpr PixelGrid kGrid{.half_pixel_centers = true};
  if (method == "nearest") return resize_image(image, extents, Interpolation::kNearest, kGrid);
  if (method == "area") return resize_image_by_area(image, extents);
  if (method == "bilinear" && !antialias) return resize_image(image, extents, Interpolation::kLinear, kGrid);
  if (method == "bicubic" && !antialias) return resize_image(image, extents, Interpolation::kCubic, kGrid);
  constexpr std::pair<std::string_view, ImageKernel> kKernels[] = {
      {"bilinear", ImageKernel::kTriangle}, {"bicubic", ImageKernel::kKeysCubic},
      {"gaussian", ImageKernel::kGaussian}, {"lanczos3", ImageKernel::kLanczos3},
      {"lanczos5", ImageKernel::kLanczos5}, {"mitchellcubic", ImageKernel::kMitchellCubic}};
  for (const auto& [name, kernel] : kKernels) {
    if (name == method) return scale_image(image, extents, {kernel, antialias});
  }
  unsupported("the interpolation ", quote(method), " is not supported");
}

}  // namespace kiln::keras
