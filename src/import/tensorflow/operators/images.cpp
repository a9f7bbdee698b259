// Operators that resample images [batch, height, width, channels], or change their colours.
#include <cmath>

#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/image_resizing.h"
#include "ops/taps.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

template <Interpolation kInterpolation>
Value resize_with(Call& call) {
  const PixelGrid grid{call.flag("align_corners"), call.flag("half_pixel_centers")};
  return resize_image(call.input(0), extents_from(call, 1), kInterpolation, grid);
}

Value resize_by_area(Call& call) {
  return resize_image_by_area(call.input(0), extents_from(call, 1), call.flag("align_corners"));
}

Value scale_and_translate(Call& call) {
  using enum ImageKernel;
  const auto kernel = call.choice<ImageKernel>("kernel_type", {{"lanczos3", kLanczos3},
                                                               {"lanczos1", kLanczos1},
                                                               {"lanczos5", kLanczos5},
                                                               {"box", kBox},
                                                               {"triangle", kTriangle},
                                                               {"keyscubic", kKeysCubic},
                                                               {"mitchellcubic", kMitchellCubic},
                                                               {"gaussian", kGaussian}});
  const ImageScaling scaling{kernel, call.flag("antialias", true), call.input(2), call.input(3)};
  return scale_image(call.input(0), extents_from(call, 1), scaling);
}

/// What a transformed image shows beyond its source.
enum class Beyond { kConstant, kNearest, kReflect, kWrap };

Value folded_into(Value position, Value extent, Beyond beyond) {
  if (beyond == Beyond::kConstant) return position;
  const Value last = extent - 1;
  const auto clamped = [&](Value x) { return minimum(clamp(x, 0, INFINITY), last); };
  if (beyond == Beyond::kNearest) return clamped(position);
  if (beyond == Beyond::kWrap) {
    // TensorFlow counts turns from the first element to the last, but takes a whole extent off for each.
    const Value turns = map(kFloor, {abs(position) / clamp(last, 1, INFINITY)});
    const Value after = where(less(last, position), position - extent * turns, position);
    return clamped(where(is_negative(position), position + extent * (turns + 1), after));
  }
  const Value period = extent * 2;
  const Value phase = map(kRem, {position, period});
  const Value before = where(less(phase, -extent), phase + period, -phase - 1);
  return clamped(where(is_negative(phase), before, where(less(phase, extent), phase, period - phase - 1)));
}

Value transform_projectively(Call& call) {
  Graph& graph = call.graph();
  call.ignore("dtype");
  const Value images = cast(call.input(0), DType::kFloat32);
  const Shape extents = extents_from(call, 2);
  if (images.rank() != 4 || extents.size() != 2) fail("cannot transform ", images.shape(), " to ", extents);
  const bool nearest = call.choice<bool>("interpolation", {{"BILINEAR", false}, {"NEAREST", true}});
  using enum Beyond;
  const auto beyond = call.choice<Beyond>(
      "fill_mode", {{"CONSTANT", kConstant}, {"NEAREST", kNearest}, {"REFLECT", kReflect}, {"WRAP", kWrap}});

  const auto entry = [&](int i) { return expand_dims(select_along(call.input(1), 1, i), {1, 2}); };
  const auto place = [&](int axis) { return cast(coordinate(graph, extents, axis), DType::kFloat32); };
  const auto linear = [&](int first) { return entry(first) * place(1) + entry(first + 1) * place(0); };
  const Value depth = linear(6) + 1;
  std::vector<Taps> taps;
  for (const int axis : {1, 2}) {
    const int first = axis == 1 ? 3 : 0;
    const Value extent = cast(dimension(graph, images.dim(axis)), DType::kFloat32);
    const Value position = folded_into((linear(first) + entry(first + 2)) / depth, extent, beyond);

    taps.push_back(nearest ? nearest_taps(round_half_away(position)) : linear_taps(position));
  }
  // Taps beyond the image give zero, so the fill is taken off first and put back afterwards.
  const Value fill = call.optional_input(3) ? call.input(3) : scalar_like(images, 0);
  const Value y = interpolate(images - fill, expand_dims(iota(graph, images.dim(0)), {1, 2}), taps) + fill;
  return cast(where(cast(expand_dims(depth, {-1}), DType::kBool), y, fill), call.input(0).dtype());
}

Values colours_of(Value images) { return split_along(widened(images), -1, Shape(3, 1)); }

Values to_hsv(const Values& rgb) {
  const Value value = maximum(maximum(rgb[0], rgb[1]), rgb[2]);
  const Value chroma = value - minimum(minimum(rgb[0], rgb[1]), rgb[2]);
  const Value zero = scalar_like(value, 0);
  const auto turn_from = [&](int colour) {
    return (rgb[(colour + 1) % 3] - rgb[(colour + 2) % 3]) / (chroma * 6) + colour / 3.0;
  };
  const Value turn = where(equal(rgb[0], value), turn_from(0), where(equal(rgb[1], value), turn_from(1), turn_from(2)));
  const Value hue = where(less(zero, chroma), where(is_negative(turn), turn + 1, turn), zero);
  return {hue, where(less(zero, value), chroma / value, zero), value};
}

Values to_rgb(const Values& hsv) {
  const Value sixths = hsv[0] * 6;
  Values rgb{abs(sixths - 3) - 1, 2.0 - abs(sixths - 2), 2.0 - abs(sixths - 4)};
  for (Value& colour : rgb) colour = (1.0 - hsv[1] + hsv[1] * clamp(colour, 0, 1)) * hsv[2];
  return rgb;
}

template <Values (*kConvert)(const Values&)>
Value convert_colours(Call& call) {
  return cast(concat(kConvert(colours_of(call.input(0))), -1), call.input(0).dtype());
}

Value adjust_hue(Call& call) {
  Values hsv = to_hsv(colours_of(call.input(0)));
  hsv[0] = floor_mod(hsv[0] + call.input(1), scalar_like(hsv[0], 1));
  return cast(concat(to_rgb(hsv), -1), call.input(0).dtype());
}

Value adjust_saturation(Call& call) {
  Values hsv = to_hsv(colours_of(call.input(0)));
  hsv[1] = clamp(hsv[1] * call.input(1), 0, 1);
  return cast(concat(to_rgb(hsv), -1), call.input(0).dtype());
}

Value adjust_contrast(Call& call) {
  const Value images = widened(call.input(0));
  const Value middle = mean(images, {-3, -2}, kKeepDims);
  return cast((images - middle) * call.input(1) + middle, call.input(0).dtype());
}

}  // namespace

Operators image_operators() {
  return {
      {"AdjustContrastv2", adjust_contrast},
      {"AdjustHue", adjust_hue},
      {"AdjustSaturation", adjust_saturation},
      {"HSVToRGB", convert_colours<to_rgb>},
      {"ImageProjectiveTransformV2", transform_projectively},
      {"ImageProjectiveTransformV3", transform_projectively},
      {"RGBToHSV", convert_colours<to_hsv>},
      {"ResizeArea", resize_by_area},
      {"ResizeBicubic", resize_with<Interpolation::kCubic>},
      {"ResizeBilinear", resize_with<Interpolation::kLinear>},
      {"ResizeNearestNeighbor", resize_with<Interpolation::kNearest>},
      {"ScaleAndTranslate", scale_and_translate},
  };
}

}  // namespace kiln::tensorflow
