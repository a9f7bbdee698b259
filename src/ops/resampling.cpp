#include "ops/resampling.h"

#include <cmath>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/taps.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

/// Positions are float32, which tells no more elements apart.
constexpr double kLeastScale = 0x1p-24;

Value clamped(Value positions, Value x, std::int64_t axis) {
  const Value last = cast(dimension(x.graph(), x.dim(axis) - 1), positions.dtype());
  return minimum(maximum(positions, scalar_like(positions, 0)), last);
}

/// The elements at `places`, each times its weight.
Value weighted(Value x, std::int64_t axis, Value places, Value weights) {
  const Value taken = take_clamped(x, axis, places);
  return taken * along_axis(cast(weights, x.dtype()), x, axis);
}

/// The weights of the elements at `places`, which are `distance` away, before they are made to sum to one.
Value shares(Value x, std::int64_t axis, Value places, Value distance, const Filter& filter) {
  const bool cubic = filter.interpolation == Interpolation::kCubic;
  const Value weights = cubic ? cubic_kernel(distance, filter.cubic_slope) : linear_kernel(distance);
  return filter.exclude_outside ? weights * cast(equal(places, clamped(places, x, axis)), weights.dtype()) : weights;
}

Value resample_linear(Value x, std::int64_t axis, Value positions) {
  positions = clamped(positions, x, axis);
  const Value below = map(Function::kFloor, {positions});
  const Value fraction = positions - below;
  const Value above = below + 1;
  const Value lower = weighted(x, axis, below, 1.0 - fraction);
  return lower + weighted(x, axis, above, fraction);
}

Value resample_cubic(Value x, std::int64_t axis, Value positions, const Filter& filter) {
  const Value below = map(Function::kFloor, {positions});
  Values places;
  Values weights;
  Value total;
  for (const int offset : {-1, 0, 1, 2}) {
    const Value place = places.emplace_back(below + offset);
    const Value weight = weights.emplace_back(shares(x, axis, place, abs(positions - place), filter));
    total = total ? total + weight : weight;
  }
  Value result;
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Value term = weighted(x, axis, places[i], weights[i] / total);
    result = result ? result + term : term;
  }
  return result;
}

/// How many elements a filter covers on either side, when it is made wider by the inverse of `scale`.
Dim reach_of(const Filter& filter, Value scale) {
  const double plain = filter.interpolation == Interpolation::kCubic ? 2 : 1;
  if (const std::optional<double> known = uniform_value(scale)) {
    return static_cast<std::int64_t>(std::ceil(plain / std::max(*known, kLeastScale)));
  }
  return bind(cast(map(Function::kCeil, {plain / clamp(scale, kLeastScale, 1)}), DType::kInt64), "reach");
}

}  // namespace

Value along_axis(Value vector, Value x, std::int64_t axis) {
  return expand_dims(vector,
                     axes_between(vector.rank(), vector.rank() + x.rank() - normalize_axis(axis, x.rank()) - 1));
}

Value take_clamped(Value x, std::int64_t axis, Value positions) {
  return take(x, clamped(cast(positions, DType::kInt64), x, axis), axis);
}

Value resample(Value x, std::int64_t axis, Value positions, const Filter& filter) {
  if (filter.interpolation == Interpolation::kCubic) return resample_cubic(x, axis, positions, filter);
  return resample_linear(x, axis, positions);
}

Value resample_antialiased(Value x, std::int64_t axis, Value positions, const Filter& filter, Value scale) {
  if (uniform_value(scale) >= 1) return resample(x, axis, positions, filter);
  const Value places = neighbours(positions, reach_of(filter, scale));
  const Value weights = shares(x, axis, places, abs(places - positions) * clamp(scale, 0, 1), filter);
  return sum(weighted(x, axis, places, weights / sum(weights, {0})), {normalize_axis(axis, x.rank())});
}

}  // namespace kiln::ops
