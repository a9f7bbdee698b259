#include "ops/taps.h"

#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"

namespace kiln::ops {

Value neighbours(Value positions, const Dim& reach) {
  Graph& graph = positions.graph();
  const Value offsets = cast(iota(graph, reach * 2) - dimension(graph, reach - 1), positions.dtype());
  return map(Function::kFloor, {positions}) + expand_dims(offsets, axes_between(1, positions.rank() + 1));
}

Value linear_kernel(Value distance) { return maximum(1.0 - distance, scalar_like(distance, 0)); }

Value cubic_kernel(Value distance, double slope) {
  const Value near = (distance * (slope + 2) - (slope + 3)) * distance * distance + 1;
  const Value capped = minimum(distance, scalar_like(distance, 2));
  const Value far = (((capped - 5) * capped + 8) * capped - 4) * slope;
  return where(less(distance, scalar_like(distance, 1)), near, far);
}

Taps nearest_taps(Value positions) {
  const Value places = expand_dims(map(Function::kRound, {positions}), {0});
  return {places, full(places.graph(), places.type(), 1)};
}

Taps linear_taps(Value positions) {
  const Value places = neighbours(positions, 1);
  return {places, linear_kernel(abs(places - positions))};
}

Taps cubic_taps(Value positions, double slope) {
  const Value places = neighbours(positions, 2);
  return {places, cubic_kernel(abs(places - positions), slope)};
}

Value weighted_taps(Value images, Value image, const std::vector<Taps>& taps) {
  Graph& graph = images.graph();
  Values indices{image};
  Value weight;
  Value inside;
  for (std::int64_t axis = 0; axis < std::ssize(taps); ++axis) {
    Ints others = axes_between(0, std::ssize(taps));
    std::erase(others, axis);
    const Value place = cast(expand_dims(taps[axis].places, others), DType::kInt64);
    const Value share = expand_dims(cast(taps[axis].weights, images.dtype()), others);
    indices.push_back(minimum(maximum(place, scalar_like(place, 0)), dimension(graph, images.dim(axis + 1) - 1)));
    const Value within = equal(place, indices.back());
    weight = weight ? weight * share : share;
    inside = inside ? map(Function::kAnd, {inside, within}) : within;
  }
  const Value terms = gather(images, indices) * expand_dims(weight, {-1});
  return where(expand_dims(inside, {-1}), terms, scalar_like(terms, 0));
}

Value interpolate(Value images, Value image, const std::vector<Taps>& taps) {
  return sum(weighted_taps(images, image, taps), axes_between(0, std::ssize(taps)));
}

}  // namespace kiln::ops
