#include "ops/image_resizing.h"

#include <bit>
#include <cmath>
#include <functional>
#include <numbers>

#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/resize.h"
#include "ops/taps.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum Function;

/// TensorFlow reads its cubic weights from a table with this many entries between two elements.
constexpr double kCubicTableSize = 1024;

/// Resizes each spatial axis in turn, the last first.
Value along_each_axis(Value x, const Shape& extents, const std::function<Value(Value, int, const Dim&)>& resized) {
  if (x.rank() != std::ssize(extents) + 2) fail("cannot resize ", x.shape(), " to ", extents);
  for (int axis = extents.size(); axis > 0; --axis) {
    require(x.graph(), min(min(extents[axis - 1], x.dim(axis)) - 1, 0), {"cannot resize ", x.shape(), " to ", extents});
    x = resized(x, axis, extents[axis - 1]);
  }
  return x;
}

Value counting(Graph& graph, const Dim& extent) { return cast(iota(graph, extent), DType::kFloat32); }

/// How far apart in the operand the elements of the result are.
Value spacing(Graph& graph, const Dim& from, const Dim& to, bool align_corners) {
  const Dim ends = align_corners ? min(max(to - 1, 0), 1) : 0;
  const Value length = real_extent(graph, from - ends);
  return length / real_extent(graph, to - ends);
}

Value nearest_along(Value x, int axis, const Dim& extent, const PixelGrid& grid) {
  // Without half pixels, the rounding of another factor's inverse could pick the element before.
  const Dim factor = exact_div(extent, x.dim(axis)).value_or(0);
  if (!grid.align_corners && factor.is_constant() && factor != 0 &&
      (grid.half_pixel_centers || std::has_single_bit<std::uint64_t>(factor.value()))) {
    return repeat(x, axis, factor);
  }
  const Value centers = counting(x.graph(), extent) + (grid.half_pixel_centers ? 0.5 : 0);
  const Value positions = centers * spacing(x.graph(), x.dim(axis), extent, grid.align_corners);
  return take_clamped(x, axis, map(kFloor, {grid.align_corners ? positions + 0.5 : positions}));
}

Value interpolated_along(Value x, int axis, const Dim& extent, Interpolation interpolation, const PixelGrid& grid) {
  const double half = grid.half_pixel_centers ? 0.5 : 0;
  const Value centers = counting(x.graph(), extent) + half;
  Value positions = centers * spacing(x.graph(), x.dim(axis), extent, grid.align_corners) - half;
  if (interpolation == Interpolation::kCubic) positions = map(kRound, {positions * kCubicTableSize}) / kCubicTableSize;
  return resample(x, axis, positions, {interpolation, grid.half_pixel_centers ? -0.5 : -0.75, grid.half_pixel_centers});
}

/// The sum of the elements at `places` [tap, position], each times its weight.
Value weighted_sum(Value x, int axis, Value places, Value weights) {
  return sum(take_clamped(x, axis, places) * along_axis(weights, x, axis), {axis});
}

Value area_along(Value x, int axis, const Dim& extent, bool align_corners) {
  const Value width = spacing(x.graph(), x.dim(axis), extent, align_corners);
  const Value start = counting(x.graph(), extent) * width;
  const Value end = (counting(x.graph(), extent) + 1) * width;
  const Dim taps = ceil_div(x.dim(axis), align_corners ? max(extent - 1, 1) : extent) + 1;
  const Value places = map(kFloor, {start}) + expand_dims(counting(x.graph(), taps), {1});
  const Value last = minimum(places + 1, end);
  return weighted_sum(x, axis, places, clamp(last - maximum(places, start), 0, 1) / width);
}

double radius_of(ImageKernel kernel) {
  switch (kernel) {
    case ImageKernel::kKeysCubic:
    case ImageKernel::kMitchellCubic: return 2;
    case ImageKernel::kGaussian: return 1.5;
    case ImageKernel::kLanczos3: return 3;
    case ImageKernel::kLanczos5: return 5;
    default: return 1;
  }
}

/// The kernel, at distances within its radius.
Value kernel_at(ImageKernel kernel, Value distance) {
  const auto is_nearer = [&](double bound) { return less(distance, scalar_like(distance, bound)); };
  switch (kernel) {
    case ImageKernel::kBox: {
      const Value inside = cast(is_nearer(0.5), distance.dtype());
      return (inside + cast(less_equal(distance, scalar_like(distance, 0.5)), distance.dtype())) * 0.5;
    }
    case ImageKernel::kTriangle: return linear_kernel(distance);
    case ImageKernel::kKeysCubic: return cubic_kernel(distance, -0.5);
    case ImageKernel::kMitchellCubic: {
      const Value near = (distance * (7.0 / 6) - 2) * distance * distance + 8.0 / 9;
      const Value far = ((distance * (-7.0 / 18) + 2) * distance - 10.0 / 3) * distance + 16.0 / 9;
      return where(is_nearer(1), near, far);
    }
    case ImageKernel::kGaussian: return exp(distance * distance * -2);
    default: {
      const Value angle = distance * std::numbers::pi;
      const Value lobe = map(kSin, {angle / radius_of(kernel)}) * radius_of(kernel);
      const Value windowed = map(kSin, {angle}) * lobe / (angle * angle);
      return where(is_nearer(1e-3), scalar_like(distance, 1), windowed);
    }
  }
}

/// How many elements the kernel covers on either side.
Dim kernel_reach(Value x, int axis, const Dim& extent, const ImageScaling& scaling, Value widening) {
  const std::int64_t radius = std::ceil(radius_of(scaling.kernel));
  if (!scaling.antialias) return radius;
  if (!scaling.scales) return max(ceil_div(x.dim(axis) * radius, extent), radius);
  return min(bind(cast(map(kCeil, {widening * radius}), DType::kInt64), "reach"), x.dim(axis) + 1);
}

Value scaled_along(Value x, int axis, const Dim& extent, const ImageScaling& scaling) {
  Graph& graph = x.graph();
  const auto own = [&](Value vector) { return reshape(slice_axis(vector, 0, axis - 1, 1), {}); };
  const Value length = real_extent(graph, x.dim(axis));
  const Value step = 1.0 / (scaling.scales ? own(scaling.scales) : real_extent(graph, extent) / length);
  Value centers = (counting(graph, extent) + 0.5) * step;
  if (scaling.translations) centers = centers - step * own(scaling.translations);
  const Value widening = scaling.antialias ? clamp(step, 1, INFINITY) : scalar_like(step, 1);

  const Value places = neighbours(centers - 0.5, kernel_reach(x, axis, extent, scaling, widening));
  const Value distance = abs((places + 0.5 - centers) * (1.0 / widening));
  const auto is_within = [](Value position, Value last) {
    return equal(position, minimum(clamp(position, 0, INFINITY), last));
  };
  const Value in_image = map(kAnd, {is_within(places, length - 1), is_within(centers, length)});
  const Value counts = map(kAnd, {in_image, less(distance, scalar_like(distance, radius_of(scaling.kernel)))});
  const Value weights = where(counts, kernel_at(scaling.kernel, distance), scalar_like(distance, 0));
  const Value total = sum(weights, {0});
  return weighted_sum(x, axis, places, where(cast(total, DType::kBool), weights / total, total));
}

}  // namespace

Value resize_image(Value x, const Shape& extents, Interpolation interpolation, const PixelGrid& grid) {
  const bool nearest = interpolation == Interpolation::kNearest;
  return along_each_axis(nearest ? x : cast(x, DType::kFloat32), extents, [&](Value y, int axis, const Dim& extent) {
    if (extent == y.dim(axis)) return y;
    return nearest ? nearest_along(y, axis, extent, grid) : interpolated_along(y, axis, extent, interpolation, grid);
  });
}

Value resize_image_by_area(Value x, const Shape& extents, bool align_corners) {
  return along_each_axis(cast(x, DType::kFloat32), extents, [&](Value y, int axis, const Dim& extent) {
    return area_along(y, axis, extent, align_corners);
  });
}

Value scale_image(Value x, const Shape& extents, const ImageScaling& scaling) {
  return along_each_axis(cast(x, DType::kFloat32), extents,
                         [&](Value y, int axis, const Dim& extent) { return scaled_along(y, axis, extent, scaling); });
}

}  // namespace kiln::ops
