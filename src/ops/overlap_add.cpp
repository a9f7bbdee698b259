#include "ops/overlap_add.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {

Value window_columns(Value x, const Shape& sizes, const Sliding& sliding) {
  if (x.rank() != std::ssize(sizes) + 2) fail("a window of ", sizes, " does not suit ", x.shape());
  const Shape counts = window_counts(x.graph(), {x.shape().begin() + 2, x.shape().end()}, sizes, sliding);
  Shape before = sliding.before;
  Shape after = sliding.after;
  for (Shape* amounts : {&before, &after}) amounts->insert(amounts->begin(), 2, 0);
  const Value padded = pad(x, scalar_like(x, 0), before, after);
  const Value windows = window(padded, axes_between(2, x.rank()), sizes, sliding.strides, sliding.dilations);
  Ints order = axes_between(0, windows.rank());
  std::rotate(order.begin() + 2, order.begin() + x.rank(), order.end());
  return reshape(transpose(windows, order), {x.dim(0), x.dim(1) * product(sizes), product(counts)});
}

Value overlap_add(Value windows, const Shape& extents, const Shape& sizes, const Sliding& sliding) {
  Graph& graph = windows.graph();
  const Shape counts = window_counts(graph, extents, sizes, sliding);
  const Message mismatch{"an image of ",     extents,        " has ", counts, " windows of ", sizes,
                         ", which are not ", windows.shape()};
  require(graph, windows.rank() != 3, mismatch);
  const Dim channels = floor_div(windows.dim(1), product(sizes));
  require(graph, windows.dim(1) - channels * product(sizes), mismatch);
  require(graph, windows.dim(2) - product(counts), mismatch);

  // Batch and channels go last, so that each place takes a whole row of updates.
  Shape padded;
  Values places;
  for (std::int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    padded.push_back(sliding.before[axis] + extents[axis] + sliding.after[axis]);
    const Value start = reshape(coordinate(graph, counts, axis), {product(counts)}) * sliding.strides[axis];
    const Value within = reshape(coordinate(graph, sizes, axis), {product(sizes), 1}) * sliding.dilations[axis];
    places.push_back(start + within);
  }
  padded.insert(padded.end(), {windows.dim(0), channels});
  const Value updates =
      transpose(reshape(windows, {windows.dim(0), channels, product(sizes), product(counts)}), {2, 3, 0, 1});
  const DType wide = compute_type(windows.dtype());
  Value image = scatter(full(graph, {wide, padded}, 0), cast(updates, wide), places, Function::kAdd);
  for (std::int64_t axis = 0; axis < std::ssize(extents); ++axis) {
    image = slice_axis(image, axis, sliding.before[axis], extents[axis]);
  }
  return cast(move_axis(move_axis(image, -1, 0), -1, 0), windows.dtype());
}

}  // namespace kiln::ops
