// Resize and its forerunner Upsample.
#include "ops/resize.h"

#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"

namespace kiln::onnx {
namespace {

using namespace ops;
using Mapping = Resizing::Mapping;
using Rounding = Resizing::Rounding;
using Stretches = std::vector<Stretch>;

Resizing read_resizing(Call& call) {
  using enum Interpolation;
  Resizing resizing{
      {call.choice<Interpolation>("mode", {{"nearest", kNearest}, {"linear", kLinear}, {"cubic", kCubic}})}};
  resizing.rounding = Rounding::kDownUnlessShrinking;
  if (call.opset() < 11) return resizing;
  resizing.mapping =
      call.choice<Mapping>("coordinate_transformation_mode", {{"half_pixel", Mapping::kHalfPixel},
                                                              {"half_pixel_symmetric", Mapping::kHalfPixelSymmetric},
                                                              {"pytorch_half_pixel", Mapping::kPytorchHalfPixel},
                                                              {"align_corners", Mapping::kAlignCorners},
                                                              {"asymmetric", Mapping::kAsymmetric},
                                                              {"tf_half_pixel_for_nn", Mapping::kTfHalfPixel},
                                                              {"tf_crop_and_resize", Mapping::kCrop}});
  resizing.rounding = call.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                                             {"round_prefer_ceil", Rounding::kHalfUp},
                                                             {"floor", Rounding::kDown},
                                                             {"ceil", Rounding::kUp}});
  resizing.filter.cubic_slope = call.real("cubic_coeff_a", -0.75);
  resizing.filter.exclude_outside = call.flag("exclude_outside");
  resizing.antialias = call.flag("antialias");
  resizing.outside = call.real("extrapolation_value", 0);
  return resizing;
}

/// An empty tensor stands for an absent one.
bool is_given(Value x) { return x && x.shape() != Shape{0}; }

/// A float32 scalar, as a constant if its value is known.
Value settled(Call& call, Value x) {
  const auto known = call.evaluator().known_reals(x);
  return known ? scalar_like(x, known->front()) : x;
}

Value real_element(Call& call, Value vector, std::int64_t position) {
  return settled(call, as_scalar(slice_axis(cast(vector, DType::kFloat32), 0, position, 1)));
}

Stretches by_scales(Call& call, Value x, const Ints& axes, Value scales) {
  if (!call.evaluator().known_reals(scales)) {
    require_all(less(scalar_like(scales, 0), scales), {"a scale must be positive"});
  }
  Stretches stretches;
  for (const std::int64_t axis : axes) {
    const Value scale = real_element(call, scales, stretches.size());
    const std::optional<double> known = uniform_value(scale);
    if (known && !(*known > 0)) fail("a scale must be positive, not ", float_to_string(*known));
    const Value extent = cast(real_extent(call.graph(), x.dim(axis)) * scale, DType::kInt64);
    stretches.push_back({axis, known == 1 ? x.dim(axis) : call.evaluator().extents(extent)[0], scale});
  }
  return stretches;
}

Stretches by_sizes(Call& call, Value x, const Ints& axes, Value sizes) {
  Stretches stretches;
  for (const Dim& extent : call.evaluator().extents(sizes)) {
    const std::int64_t axis = axes[stretches.size()];
    const Dim factor = exact_div(extent, x.dim(axis)).value_or(0);
    const Value to = real_extent(call.graph(), factor == 0 ? extent : factor);
    stretches.push_back({axis, extent, settled(call, factor == 0 ? to / real_extent(call.graph(), x.dim(axis)) : to)});
  }
  return stretches;
}

/// Gives every axis the least or the greatest of the scales.
void keep_aspect_ratio(Call& call, Value x, Function min_or_max, Stretches& stretches) {
  Value scale;
  for (const Stretch& stretch : stretches) scale = scale ? map(min_or_max, {scale, stretch.scale}) : stretch.scale;
  for (Stretch& stretch : stretches) {
    stretch.scale = settled(call, scale);
    const Value extent = real_extent(call.graph(), x.dim(stretch.axis)) * scale + 0.5;
    stretch.extent = call.evaluator().extents(cast(extent, DType::kInt64))[0];
  }
}

void crop_to(Call& call, Value region, Stretches& stretches) {
  if (!is_given(region)) fail("tf_crop_and_resize needs a roi");
  const std::int64_t count = stretches.size();
  region =
      require_shape(region, {2 * count}, {cat("expected a roi of ", 2 * count, " elements, not "), region.shape()});
  for (std::int64_t i = 0; i < count; ++i) {
    stretches[i].start = real_element(call, region, i);
    stretches[i].end = real_element(call, region, count + i);
  }
}

Value resize_by(Call& call, Value region, Value scales, Value sizes) {
  const Value x = call.input(0);
  const Resizing resizing = read_resizing(call);
  const Ints axes = call.integers("axes", axes_between(0, x.rank()));
  normalize_axes(axes, x.rank());
  const auto policy = call.choice<std::optional<Function>>(
      "keep_aspect_ratio_policy",
      {{"stretch", std::nullopt}, {"not_larger", Function::kMin}, {"not_smaller", Function::kMax}});

  if (is_given(scales) == is_given(sizes)) fail("it needs either scales or sizes");
  Value given = is_given(scales) ? scales : sizes;
  given = require_shape(given, {std::ssize(axes)},
                        {cat("expected ", axes.size(), " scales or sizes, not "), given.shape()});
  Stretches stretches = is_given(scales) ? by_scales(call, x, axes, given) : by_sizes(call, x, axes, given);
  if (policy && is_given(sizes)) keep_aspect_ratio(call, x, *policy, stretches);
  if (resizing.mapping == Mapping::kCrop) crop_to(call, region, stretches);
  return resize(x, stretches, resizing);
}

Value resize_axes(Call& call) {
  if (call.opset() < 11) return resize_by(call, {}, call.input(1), {});
  return resize_by(call, call.optional_input(1), call.optional_input(2), call.optional_input(3));
}

Value upsample(Call& call) {
  if (call.opset() >= 11) fail("Resize replaced it in opset 10");
  return resize_by(call, {}, call.argument("scales", 1, 9), {});
}

}  // namespace

Operators resize_operators() { return {{"Resize", resize_axes}, {"Upsample", upsample}}; }

}  // namespace kiln::onnx
