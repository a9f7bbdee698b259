#include "ops/resampling.h"

#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

Value clamped(Value positions, Value x, std::int64_t axis) {
  const Value last = cast(dimension(x.graph(), x.dim(axis) - 1), positions.dtype());
  return minimum(maximum(positions, scalar_like(positions, 0)), last);
}

/// The elements at `positions`, each times its weight.
Value weighted(Value x, std::int64_t axis, Value positions, Value weights) {
  const Value taken = take_clamped(x, axis, positions);
  return taken * expand_dims(cast(weights, x.dtype()), axes_between(1, x.rank() - normalize_axis(axis, x.rank())));
}

/// The kernel is one cubic up to a distance of one, and another from there to two.
Value cubic_weight(Value distance, bool near, double slope) {
  if (near) return (distance * (slope + 2) - (slope + 3)) * distance * distance + 1;
  return (((distance - 5) * distance + 8) * distance - 4) * slope;
}

}  // namespace

Value take_clamped(Value x, std::int64_t axis, Value positions) {
  return take(x, clamped(cast(positions, DType::kInt64), x, axis), axis);
}

Value interpolate_linear(Value x, std::int64_t axis, Value positions) {
  positions = clamped(positions, x, axis);
  const Value below = map(Function::kFloor, {positions});
  const Value fraction = positions - below;
  const Value above = below + 1;
  const Value lower = weighted(x, axis, below, 1.0 - fraction);
  return lower + weighted(x, axis, above, fraction);
}

Value interpolate_cubic(Value x, std::int64_t axis, Value positions, const Cubic& cubic) {
  const Value below = map(Function::kFloor, {positions});
  Values neighbours;
  Values weights;
  Value total;
  for (const int offset : {-1, 0, 1, 2}) {
    const Value neighbour = neighbours.emplace_back(below + offset);
    Value weight = cubic_weight(abs(positions - neighbour), offset == 0 || offset == 1, cubic.slope);
    if (cubic.exclude_outside) weight = weight * cast(equal(neighbour, clamped(neighbour, x, axis)), weight.dtype());
    total = total ? total + weight : weight;
    weights.push_back(weight);
  }
  Value result;
  for (std::size_t i = 0; i < neighbours.size(); ++i) {
    const Value term = weighted(x, axis, neighbours[i], weights[i] / total);
    result = result ? result + term : term;
  }
  return result;
}

}  // namespace kiln::ops
