#include "ops/borders.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

Shape positive_part(Shape amounts) {
  for (Dim& amount : amounts) amount = max(amount, 0);
  return amounts;
}

/// Applies the amounts that are negative.
Value crop(Value x, const Shape& before, const Shape& after) {
  Shape starts;
  Shape shape;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    starts.push_back(max(-before[axis], 0));
    shape.push_back(x.dim(axis) - starts.back() - max(-after[axis], 0));
    require(x.graph(), min(shape.back(), 0), {"cannot pad ", x.shape(), " by ", before, " and ", after});
  }
  return slice(x, starts, Ints(x.rank(), 1), shape);
}

/// The `count` elements from `first` on, of an axis that goes on for ever in both directions.
Value margin(Value x, Border border, std::int64_t axis, const Dim& first, const Dim& count) {
  Graph& graph = x.graph();
  const Value start = dimension(graph, first);
  const Value position = iota(graph, count) + start;
  if (border == Border::kWrap) return take(x, map(Function::kRem, {position, dimension(graph, x.dim(axis))}), axis);
  const Value last = dimension(graph, x.dim(axis) - 1);
  if (border == Border::kEdge) return take(x, minimum(maximum(position, scalar_like(last, 0)), last), axis);
  const Value phase = map(Function::kRem, {abs(position), last * 2});
  return take(x, last - abs(phase - last), axis);
}

}  // namespace

Value pad_or_crop(Value x, Value fill, const Shape& before, const Shape& after) {
  return crop(pad(x, fill, positive_part(before), positive_part(after)), before, after);
}

Value extend(Value x, Border border, const Shape& before, const Shape& after) {
  x = crop(x, before, after);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    Values parts;
    if (const Dim count = max(before[axis], 0); count != 0) parts.push_back(margin(x, border, axis, -count, count));
    parts.push_back(x);
    if (const Dim count = max(after[axis], 0); count != 0) parts.push_back(margin(x, border, axis, x.dim(axis), count));
    x = concat(parts, axis);
  }
  return x;
}

}  // namespace kiln::ops
