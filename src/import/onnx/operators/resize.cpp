// Resize and its forerunner Upsample, one axis at a time.
#include <cmath>

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

enum class Mode { kNearest, kLinear, kCubic };
enum class Mapping { kHalfPixel, kHalfPixelSymmetric, kPytorchHalfPixel, kAlignCorners, kAsymmetric, kTfHalfPixel };
enum class Rounding { kHalfDown, kHalfUp, kDown, kUp };

struct Method {
  Mode mode;
  Mapping mapping = Mapping::kAsymmetric;
  Rounding rounding = Rounding::kDown;
  Cubic cubic;
};

/// What becomes of one axis. The scale is a float32 scalar, and need not be the ratio of the extents.
struct Stretch {
  std::int64_t axis;
  Dim extent;
  Value scale;
};

Method read_method(Call& call) {
  Method method{
      call.choice<Mode>("mode", {{"nearest", Mode::kNearest}, {"linear", Mode::kLinear}, {"cubic", Mode::kCubic}})};
  if (call.opset() < 11) return method;
  method.mapping =
      call.choice<Mapping>("coordinate_transformation_mode", {{"half_pixel", Mapping::kHalfPixel},
                                                              {"half_pixel_symmetric", Mapping::kHalfPixelSymmetric},
                                                              {"pytorch_half_pixel", Mapping::kPytorchHalfPixel},
                                                              {"align_corners", Mapping::kAlignCorners},
                                                              {"asymmetric", Mapping::kAsymmetric},
                                                              {"tf_half_pixel_for_nn", Mapping::kTfHalfPixel}});
  method.rounding = call.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::kHalfDown},
                                                           {"round_prefer_ceil", Rounding::kHalfUp},
                                                           {"floor", Rounding::kDown},
                                                           {"ceil", Rounding::kUp}});
  method.cubic = {call.real("cubic_coeff_a", -0.75), call.flag("exclude_outside")};
  if (call.flag("antialias")) unsupported("antialias is not supported");
  // Only tf_crop_and_resize reads these.
  call.ignore("extrapolation_value");
  call.optional_input(1);
  return method;
}

Value real_extent(Graph& graph, const Dim& extent) { return cast(dimension(graph, extent), DType::kFloat32); }

/// Where in `x` each element of the stretched axis lies.
Value source_positions(Value x, const Stretch& stretch, Mapping mapping) {
  const Value position = cast(iota(x.graph(), stretch.extent), DType::kFloat32);
  const Value from = real_extent(x.graph(), x.dim(stretch.axis));
  const Value to = real_extent(x.graph(), stretch.extent);
  if (mapping == Mapping::kAsymmetric) return position / stretch.scale;
  if (mapping == Mapping::kAlignCorners) {
    const Value spread = position * (from - 1);
    return spread / clamp(to - 1, 1, INFINITY);
  }
  const Value center = (position + 0.5) / stretch.scale;
  if (mapping == Mapping::kTfHalfPixel) return center;
  const Value source = center - 0.5;
  if (mapping == Mapping::kPytorchHalfPixel) return source * clamp(to - 1, 0, 1);
  return mapping == Mapping::kHalfPixel ? source : source + (from - to / stretch.scale) * 0.5;
}

Value rounded(Value position, Rounding rounding) {
  switch (rounding) {
    case Rounding::kHalfDown: return map(Function::kCeil, {position - 0.5});
    case Rounding::kHalfUp: return map(Function::kFloor, {position + 0.5});
    case Rounding::kDown: return map(Function::kFloor, {position});
    default: return map(Function::kCeil, {position});
  }
}

/// Whether a whole scale only repeats each element.
bool repeats(const Method& method) {
  if (method.mode != Mode::kNearest) return false;
  if (method.mapping == Mapping::kAsymmetric) return method.rounding == Rounding::kDown;
  return method.mapping == Mapping::kHalfPixel &&
         (method.rounding == Rounding::kHalfDown || method.rounding == Rounding::kHalfUp);
}

Value stretched(Call& call, Value x, const Stretch& stretch, const Method& method) {
  const auto known = call.evaluator().known_reals(stretch.scale);
  const Dim factor = exact_div(stretch.extent, x.dim(stretch.axis)).value_or(0);
  if (known && factor.is_constant() && factor.value() == known->front()) {
    if (factor == 1) return x;
    if (repeats(method)) return repeat(x, stretch.axis, factor);
  }
  const Value positions = source_positions(x, stretch, method.mapping);
  if (method.mode == Mode::kLinear) return interpolate_linear(x, stretch.axis, positions);
  if (method.mode == Mode::kCubic) return interpolate_cubic(x, stretch.axis, positions, method.cubic);
  const Value nearest = rounded(positions, method.rounding);
  if (call.opset() >= 11) return take_clamped(x, stretch.axis, nearest);
  // The first Resize rounds up where it shrinks.
  const Value shrinks = less(stretch.scale, scalar_like(stretch.scale, 1));
  return take_clamped(x, stretch.axis, where(shrinks, rounded(positions, Rounding::kUp), nearest));
}

std::vector<Stretch> by_scales(Call& call, Value x, const Ints& axes, Value scales) {
  std::vector<Stretch> stretches;
  for (const std::int64_t axis : axes) {
    const Value scale = as_scalar(slice_axis(cast(scales, DType::kFloat32), 0, Dim(std::ssize(stretches)), 1));
    const auto known = call.evaluator().known_reals(scale);
    if (known && !(known->front() > 0)) fail("a scale must be positive, not ", float_to_string(known->front()));
    const Value extent = cast(real_extent(call.graph(), x.dim(axis)) * scale, DType::kInt64);
    stretches.push_back({axis, known == std::vector{1.0} ? x.dim(axis) : call.evaluator().extents(extent)[0], scale});
  }
  return stretches;
}

std::vector<Stretch> by_sizes(Call& call, Value x, const Ints& axes, Value sizes) {
  std::vector<Stretch> stretches;
  for (const Dim& extent : call.evaluator().extents(sizes)) {
    const std::int64_t axis = axes[stretches.size()];
    const Dim factor = exact_div(extent, x.dim(axis)).value_or(0);
    const Value to = real_extent(call.graph(), factor == 0 ? extent : factor);
    stretches.push_back({axis, extent, factor == 0 ? to / real_extent(call.graph(), x.dim(axis)) : to});
  }
  return stretches;
}

Value resize_by(Call& call, Value scales, Value sizes) {
  const Method method = read_method(call);
  const DType dtype = call.input(0).dtype();
  if (method.mode != Mode::kNearest && !is_float(dtype)) unsupported("interpolating ", dtype, " is not supported");
  Value x = method.mode == Mode::kNearest ? call.input(0) : widened(call.input(0));
  const Ints axes = call.integers("axes", axes_between(0, x.rank()));
  normalize_axes(axes, x.rank());
  call.choice<bool>("keep_aspect_ratio_policy", {{"stretch", true}});

  // An empty tensor stands for an absent one.
  const bool has_scales = scales && scales.shape() != Shape{0};
  if (has_scales == (sizes && sizes.shape() != Shape{0})) fail("it needs either scales or sizes");
  Value given = has_scales ? scales : sizes;
  given = require_shape(given, {std::ssize(axes)},
                        {cat("expected ", axes.size(), " scales or sizes, not "), given.shape()});
  for (const Stretch& stretch : has_scales ? by_scales(call, x, axes, given) : by_sizes(call, x, axes, given)) {
    x = stretched(call, x, stretch, method);
  }
  return cast(x, dtype);
}

Value resize(Call& call) {
  if (call.opset() < 11) return resize_by(call, call.input(1), {});
  return resize_by(call, call.optional_input(2), call.optional_input(3));
}

Value upsample(Call& call) {
  if (call.opset() >= 11) fail("Resize replaced it in opset 10");
  return resize_by(call, call.argument("scales", 1, 9), {});
}

}  // namespace

Operators resize_operators() { return {{"Resize", resize}, {"Upsample", upsample}}; }

}  // namespace kiln::onnx
