// Preprocessing of images. Augmentation happens only in training.
#include "import/keras/layers/spatial.h"

namespace kiln::keras {
namespace {

using namespace ops;

Shape target_extents(Call& call) { return {call.per_axis("height", 1)[0], call.per_axis("width", 1)[0]}; }

Value central_part(Value image, const Shape& extents) {
  for (const std::int64_t axis : {1, 2}) {
    const Dim spare = image.dim(axis) - extents[axis - 1];
    require(image.graph(), min(spare, 0), {"cannot crop ", extents, " from an image of ", image.shape()});
    image = slice_axis(image, axis, floor_div(spare, 2), extents[axis - 1]);
  }
  return image;
}

/// The height that gives the image's width the proportions of `extents`, and the width that does so for its height.
Shape proportional_extents(Value image, const Shape& extents) {
  return {floor_div(image.dim(2) * extents[0], extents[1]), floor_div(image.dim(1) * extents[1], extents[0])};
}

Value crop_to_proportions(Value image, const Shape& extents) {
  const Shape wanted = proportional_extents(image, extents);
  return central_part(image, {max(min(wanted[0], image.dim(1)), 1), max(min(wanted[1], image.dim(2)), 1)});
}

Value pad_to_proportions(Value image, const Shape& extents, double fill) {
  const Shape wanted = proportional_extents(image, extents);
  const auto margin = [&](int axis) { return floor_div(max(wanted[axis - 1] - image.dim(axis), 0), 2); };
  const Shape margins{0, margin(1), margin(2), 0};
  return pad(image, scalar_like(image, fill), margins, margins);
}

Value resizing(Call& call) {
  const Value x = image_input(call, 2);
  const Shape extents = target_extents(call);
  const double fill = call.real("fill_value", 0);
  call.choice<bool>("fill_mode", {{"constant", true}});
  Value image = call.flag("crop_to_aspect_ratio") ? crop_to_proportions(x, extents) : x;
  if (call.flag("pad_to_aspect_ratio")) image = pad_to_proportions(image, extents, fill);
  Value y = resize_like_tensorflow(image, extents, call.text("interpolation", "bilinear"), call.flag("antialias"));
  // Keras 3 keeps integers as they are.
  const DType dtype = call.is_keras2() ? call.float_type() : x.dtype();
  if (!is_float(dtype) && is_float(y.dtype())) y = map(Function::kRound, {y});
  return image_output(call, cast(y, dtype));
}

Value resized_to_fit(Call& call) {
  const Shape extents = target_extents(call);
  const Value y = resize_like_tensorflow(crop_to_proportions(image_input(call, 2), extents), extents, "bilinear");
  return image_output(call, cast(y, call.float_type()));
}

Value center_crop(Call& call) {
  const Value x = cast(image_input(call, 2), call.float_type());
  const Shape extents = target_extents(call);
  if (provably_at_most(x.dim(1) + 1, extents[0]) || provably_at_most(x.dim(2) + 1, extents[1]))
    return resized_to_fit(call);
  return image_output(call, central_part(x, extents));
}

Value auto_contrast(Call& call) {
  call.ignore("data_format");  // as Keras does
  const std::vector<double> range = call.reals("value_range");
  if (range.size() != 2) fail("value_range must be two numbers");
  const Value x = call.input();
  const Value least = reduce(Function::kMin, x, {1, 2}, kKeepDims);
  const Value spread = reduce(Function::kMax, x, {1, 2}, kKeepDims) - least;
  const Value stretched = (x - least) / spread * (range[1] - range[0]) + range[0];
  return where(equal(spread, scalar_like(x, 0)), x, stretched);
}

Value augmentation(Call& call) {
  // Keras 3 may write down the default of the argument, which is true.
  if (call.is_keras2()) expect_inference(call, "is random");
  for (const auto& [name, setting] : call.layer().config.fields()) call.ignore(name);
  return call.is_keras2() ? call.input() : call.operand().value();
}

Value random_crop(Call& call) {
  const Value x = augmentation(call);
  return call.is_keras2() ? resized_to_fit(call) : x;
}

}  // namespace

LayerClasses image_layers() {
  LayerClasses layers{
      {"AutoContrast", auto_contrast},
      {"CenterCrop", center_crop},
      {"RandomCrop", random_crop},
      {"Resizing", resizing},
  };
  for (const char* name : {"AugMix",
                           "CutMix",

                           "MixUp",
                           "Mosaic",
                           "RandAugment",
                           "RandomBrightness",
                           "RandomColorDegeneration",
                           "RandomColorJitter",
                           "RandomContrast",
                           "RandomElasticTransform",
                           "RandomErasing",
                           "RandomFlip",
                           "RandomGaussianBlur",
                           "RandomGrayscale",
                           "RandomHeight",
                           "RandomHue",
                           "RandomInvert",
                           "RandomPerspective",
                           "RandomPosterization",
                           "RandomRotation",
                           "RandomSaturation",
                           "RandomSharpness",
                           "RandomShear",
                           "RandomTranslation",
                           "RandomWidth",
                           "RandomZoom",
                           "Solarization"}) {
    layers.push_back({name, augmentation});
  }
  return layers;
}

}  // namespace kiln::keras
