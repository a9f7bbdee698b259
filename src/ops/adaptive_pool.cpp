#include "ops/adaptive_pool.h"

#include "ops/ops.h"
#include "ops/ordering.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Ints pooled_axes(Value x, const Shape& extents) {
  if (extents.size() > x.rank()) fail("cannot pool ", x.shape(), " to ", extents);
  const Ints axes = axes_between(x.rank() - std::ssize(extents), x.rank());
  for (const std::int64_t axis : axes) {
    require(x.graph(), min(x.dim(axis) - 1, 0), {"cannot pool ", x.shape(), " to ", extents});
  }
  return axes;
}

/// The ordinary pool that does the same, if the bins of an image are all alike.
std::optional<Pooling> even_pooling(Value x, const Shape& extents) {
  if (extents.size() + 2 != x.rank()) return std::nullopt;
  Shape sizes;
  for (const Dim& extent : extents) {
    const std::optional<Dim> size = extent == 0 ? std::nullopt : exact_div(x.dim(sizes.size() + 2), extent);
    if (!size || !size->is_constant()) return std::nullopt;
    sizes.push_back(*size);
  }
  return Pooling{sizes, {to_ints(sizes), Ints(sizes.size(), 1), Shape(sizes.size()), Shape(sizes.size())}};
}

/// The elements of each bin along one axis, [bin, widest bin]. A narrower one repeats its last element.
struct Bins {
  Value places;
  Value is_own;
};

Bins bins_of(Graph& graph, const Dim& from, const Dim& to) {
  const Value bin = expand_dims(iota(graph, to), {1});
  const Value length = dimension(graph, from);
  const Value count = dimension(graph, to);
  const Value last = ((bin + 1) * length - 1) / count;
  const Value places = bin * length / count + iota(graph, ceil_div(from, max(to, 1)) + 1);
  return {minimum(places, last), less_equal(places, last)};
}

}  // namespace

Value adaptive_average_pool(Value x, const Shape& extents) {
  const Ints axes = pooled_axes(x, extents);
  if (product(extents) == 1) return mean(x, axes, kKeepDims);
  if (const auto pooling = even_pooling(x, extents)) return average_pool(x, *pooling, false);
  Value y = cast(x, compute_type(x.dtype()));
  for (const std::int64_t axis : axes) {
    const auto [places, is_own] = bins_of(x.graph(), x.dim(axis), extents[axis - axes[0]]);
    const Value elements = where(is_own, take(move_axis(y, axis, -1), places, -1), scalar_like(y, 0));
    y = move_axis(sum(elements, {-1}) / sum(cast(is_own, y.dtype()), {-1}), -1, axis);
  }
  return cast(y, x.dtype());
}

Value adaptive_max_pool(Value x, const Shape& extents) {
  const Ints axes = pooled_axes(x, extents);
  if (product(extents) == 1) return reduce(Function::kMax, x, axes, kKeepDims);
  if (const auto pooling = even_pooling(x, extents)) return max_pool(x, *pooling);
  for (const std::int64_t axis : axes) {
    const Bins bins = bins_of(x.graph(), x.dim(axis), extents[axis - axes[0]]);
    x = reduce(Function::kMax, take(x, bins.places, axis), {axis + 1});
  }
  return x;
}

Value adaptive_max_pool_positions(Value x, const Shape& extents) {
  const Ints axes = pooled_axes(x, extents);
  const Shape plane(x.shape().end() - std::ssize(axes), x.shape().end());
  Value positions = broadcast_to(reshape(iota(x.graph(), product(plane)), plane), x.shape());
  // The last axis goes first, so that of equal elements the first in row-major order stays.
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    const Bins bins = bins_of(x.graph(), x.dim(*axis), extents[*axis - axes[0]]);
    const Value best = arg_extremum(Function::kMax, take(x, bins.places, *axis), *axis + 1);
    for (Value* each : {&x, &positions}) {
      *each = squeeze(take_along(take(*each, bins.places, *axis), best, *axis + 1), {*axis + 1});
    }
  }
  return positions;
}

}  // namespace kiln::ops
