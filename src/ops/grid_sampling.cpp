#include "ops/grid_sampling.h"

#include <cmath>

#include "ops/control.h"
#include "ops/map.h"
#include "ops/taps.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Value component(Value x, std::int64_t position) { return squeeze(slice_axis(x, -1, position, 1), {-1}); }

Taps taps_at(Value positions, Interpolation interpolation) {
  if (interpolation == Interpolation::kNearest) return nearest_taps(positions);
  if (interpolation == Interpolation::kLinear) return linear_taps(positions);
  return cubic_taps(positions, Filter().cubic_slope);
}

/// Folds `places` back and forth between mirrors that stand `margin` beyond the ends of an axis.
Value reflected(Value places, Value extent, double margin) {
  const Value span = extent + (2 * margin - 1);
  const Value period = clamp(span * 2, 1, INFINITY);
  const Value distance = places + margin;
  const Value phase = distance - map(Function::kFloor, {distance / period}) * period;
  return span - abs(phase - span) - margin;
}

Taps taps_along(Value coordinates, const Dim& size, const GridSampling& sampling) {
  const Value extent = cast(dimension(coordinates.graph(), size), coordinates.dtype());
  const Value positions =
      sampling.align_corners ? (coordinates + 1) * 0.5 * (extent - 1) : ((coordinates + 1) * extent - 1) * 0.5;
  Taps taps = taps_at(positions, sampling.interpolation);
  if (sampling.outside == GridSampling::Outside::kEdge) {
    taps.places = minimum(clamp(taps.places, 0, INFINITY), extent - 1);
  } else if (sampling.outside == GridSampling::Outside::kReflection) {
    taps.places = reflected(taps.places, extent, sampling.align_corners ? 0 : 0.5);
  }
  return taps;
}

DType sampled_type(DType dtype, Interpolation interpolation) {
  if (is_float(dtype)) return compute_type(dtype);
  return is_integer(dtype) && interpolation == Interpolation::kNearest ? dtype : DType::kFloat64;
}

}  // namespace

Value grid_sample(Value x, Value grid, const GridSampling& sampling) {
  Graph& graph = x.graph();
  const std::int64_t spatial = x.rank() - 2;
  const Message mismatch{"cannot sample ", x.shape(), " with a grid of ", grid.shape()};
  require(graph, spatial < 1 || grid.rank() != x.rank(), mismatch);
  if (!is_float(grid.dtype())) fail("a grid must hold floats, not ", grid.dtype());
  Shape shape = grid.shape();
  shape.front() = x.dim(0);
  shape.back() = spatial;
  grid = cast(require_shape(grid, shape, mismatch), compute_type(grid.dtype()));

  std::vector<Taps> taps;
  for (std::int64_t axis = 0; axis < spatial; ++axis) {
    taps.push_back(taps_along(component(grid, spatial - 1 - axis), x.dim(2 + axis), sampling));
  }
  const Value images = move_axis(cast(x, sampled_type(x.dtype(), sampling.interpolation)), 1, -1);
  const Value image = expand_dims(iota(graph, x.dim(0)), axes_between(1, spatial + 1));
  return cast(move_axis(interpolate(images, image, taps), -1, 1), x.dtype());
}

Value affine_grid(Value theta, const Shape& extents, bool align_corners) {
  Graph& graph = theta.graph();
  const std::int64_t spatial = extents.size();
  const Message mismatch{"cannot move a grid of ", extents, " by matrices of ", theta.shape()};
  require(graph, theta.rank() != 3, mismatch);
  theta = require_shape(theta, {theta.dim(0), spatial, spatial + 1}, mismatch);
  theta = expand_dims(theta, axes_between(1, spatial + 1));

  Value grid = component(theta, spatial);
  for (std::int64_t axis = 0; axis < spatial; ++axis) {
    const Value twice_from_middle = iota(graph, extents[axis]) * 2 - dimension(graph, extents[axis] - 1);
    const Value span = dimension(graph, max(extents[axis] - Dim(align_corners), 1));
    const Value coordinates = cast(twice_from_middle, theta.dtype()) / cast(span, theta.dtype());
    grid = grid + component(theta, spatial - 1 - axis) * along_axis(coordinates, grid, 1 + axis);
  }
  return grid;
}

}  // namespace kiln::ops
