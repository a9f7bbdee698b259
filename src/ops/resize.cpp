#include "ops/resize.h"

#include <algorithm>

#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using Mapping = Resizing::Mapping;
using Rounding = Resizing::Rounding;

/// With channels that fill whole vectors, copying pixels beats picking single elements.
constexpr std::int64_t kManyChannels = 8;

/// Where in `x` each element of the stretched axis lies.
Value source_positions(Value x, const Stretch& stretch, Mapping mapping) {
  const Value position = cast(iota(x.graph(), stretch.extent), DType::kFloat32);
  const Value from = real_extent(x.graph(), x.dim(stretch.axis));
  const Value to = real_extent(x.graph(), stretch.extent);
  const Value center = (position + 0.5) / stretch.scale;
  const Value several = less(scalar_like(to, 1), to);
  switch (mapping) {
    case Mapping::kHalfPixel: return center - 0.5;
    case Mapping::kHalfPixelSymmetric: return (from - to / stretch.scale) * 0.5 + center - 0.5;
    case Mapping::kPytorchHalfPixel: return where(several, center - 0.5, position);
    case Mapping::kAlignCorners: return where(several, position * (from - 1) / (to - 1), position);
    case Mapping::kAsymmetric: return position / stretch.scale;
    case Mapping::kTfHalfPixel: return where(equal(stretch.scale, scalar_like(to, 1)), position, center);
    default: {
      const Value offset = position * (stretch.end - stretch.start) * (from - 1) / (to - 1);
      return where(several, stretch.start * (from - 1) + offset, (stretch.start + stretch.end) * 0.5 * (from - 1));
    }
  }
}

Value rounded(Value position, Rounding rounding, Value scale) {
  switch (rounding) {
    case Rounding::kHalfDown: return map(Function::kCeil, {position - 0.5});
    case Rounding::kHalfUp: return map(Function::kFloor, {position + 0.5});
    case Rounding::kDown: return map(Function::kFloor, {position});
    case Rounding::kUp: return map(Function::kCeil, {position});
    default: {
      const Value up = rounded(position, Rounding::kUp, scale);
      return where(less(scale, scalar_like(scale, 1)), up, rounded(position, Rounding::kDown, scale));
    }
  }
}

/// Whether a whole scale only repeats each element.
bool repeats(const Resizing& resizing) {
  if (resizing.filter.interpolation != Interpolation::kNearest) return false;
  const bool down = resizing.rounding == Rounding::kDown || resizing.rounding == Rounding::kDownUnlessShrinking;
  const bool nearest = resizing.rounding == Rounding::kHalfDown || resizing.rounding == Rounding::kHalfUp;
  switch (resizing.mapping) {
    case Mapping::kAsymmetric:
    case Mapping::kTfHalfPixel: return down;
    case Mapping::kHalfPixel:
    case Mapping::kHalfPixelSymmetric:
    case Mapping::kPytorchHalfPixel: return nearest;
    default: return false;
  }
}

/// The scale, if it is known to be a whole number and applies to all of the axis. Otherwise 0.
Dim whole_scale(Value x, const Stretch& stretch) {
  if (stretch.start && (uniform_value(stretch.start) != 0 || uniform_value(stretch.end) != 1)) return 0;
  const Dim factor = exact_div(stretch.extent, x.dim(stretch.axis)).value_or(0);
  return factor.is_constant() && uniform_value(stretch.scale) == factor.value() ? factor : 0;
}

Value stretched(Value x, const Stretch& stretch, const Resizing& resizing) {
  const Dim factor = whole_scale(x, stretch);
  // A repeat is a view, but over rows of unknown length it takes divisions for each element.
  if (factor != 0 && x.dim(-1).is_constant() && repeats(resizing)) return repeat(x, stretch.axis, factor);
  const Value positions = source_positions(x, stretch, resizing.mapping);
  if (resizing.filter.interpolation == Interpolation::kNearest) {
    return take_clamped(x, stretch.axis, rounded(positions, resizing.rounding, stretch.scale));
  }
  if (resizing.antialias) return resample_antialiased(x, stretch.axis, positions, resizing.filter, stretch.scale);
  return resample(x, stretch.axis, positions, resizing.filter);
}

/// `y`, which is a crop of `x`, with `fill` wherever it lies beyond `x` along that axis.
Value filled_outside(Value y, Value x, const Stretch& stretch, double fill) {
  const Value positions = source_positions(x, stretch, Mapping::kCrop);
  const Value beyond = less(real_extent(x.graph(), x.dim(stretch.axis) - 1), positions);
  const Value outside = map(Function::kOr, {less(positions, scalar_like(positions, 0)), beyond});
  return where(along_axis(outside, y, stretch.axis), cast(scalar(x.graph(), DType::kFloat32, fill), y.dtype()), y);
}

/// The axes that are known to grow go last, the innermost first: picking along it costs the most, so that is done while
/// the tensor is small.
void order_by_cost(std::vector<Stretch>& stretches) {
  std::ranges::sort(stretches, {}, [](const Stretch& stretch) {
    const bool grows = uniform_value(stretch.scale) > 1;
    return std::pair(grows, grows ? -stretch.axis : stretch.axis);
  });
}

Value stretched(Value x, std::vector<Stretch> stretches, const Resizing& resizing) {
  order_by_cost(stretches);
  Value y = x;
  for (const Stretch& stretch : stretches) y = stretched(y, stretch, resizing);
  for (const Stretch& stretch : stretches) {
    if (stretch.start) y = filled_outside(y, x, stretch, resizing.outside);
  }
  return y;
}

/// Whether `x` is like the images between convolutions, which keep their channels last.
bool suits_channels_last(Value x, const std::vector<Stretch>& stretches) {
  const auto is_spatial = [](const Stretch& stretch) { return stretch.axis >= 2; };
  return !stretches.empty() && std::ranges::all_of(stretches, is_spatial) && x.dim(1).is_constant() &&
         exact_div(x.dim(1), kManyChannels);
}

DType interpolated_type(DType dtype) {
  if (is_float(dtype)) return compute_type(dtype);
  if (!is_integer(dtype)) fail("cannot interpolate ", dtype);
  return size_of(dtype) <= 2 ? DType::kFloat32 : DType::kFloat64;
}

}  // namespace

Value real_extent(Graph& graph, const Dim& extent) { return cast(dimension(graph, extent), DType::kFloat32); }

Value resize(Value x, std::vector<Stretch> stretches, const Resizing& resizing) {
  for (Stretch& stretch : stretches) stretch.axis = normalize_axis(stretch.axis, x.rank());
  std::erase_if(stretches, [&](const Stretch& stretch) { return whole_scale(x, stretch) == 1; });
  Value y = resizing.filter.interpolation == Interpolation::kNearest ? x : cast(x, interpolated_type(x.dtype()));
  if (suits_channels_last(x, stretches)) {
    for (Stretch& stretch : stretches) --stretch.axis;
    y = move_axis(stretched(move_axis(y, 1, -1), stretches, resizing), -1, 1);
  } else {
    y = stretched(y, stretches, resizing);
  }
  return cast(is_float(y.dtype()) && !is_float(x.dtype()) ? map(Function::kRound, {y}) : y, x.dtype());
}

}  // namespace kiln::ops
