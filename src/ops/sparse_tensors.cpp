#include "ops/sparse_tensors.h"

#include "ops/ops.h"
#include "ops/segments.h"
#include "ops/sorting.h"
#include "support/error.h"

namespace kiln::ops {

using enum Function;

Value scatter_product(const SparseTensor& a, Value b) {
  const DType wide = compute_type(b.dtype());
  const Value terms = expand_dims(cast(a.values, wide), {1}) * cast(gather(b, {a.coordinates[1]}), wide);
  const Value zeros = full(b.graph(), {wide, {a.shape[0], b.dim(1)}}, 0);
  return cast(scatter(zeros, terms, {a.coordinates[0]}, kAdd), b.dtype());
}

SparseTensor reshape(const SparseTensor& x, const Shape& shape) {
  Graph& graph = x.values.graph();
  Value places = full(graph, {DType::kInt64, x.values.shape()}, 0);
  for (std::size_t axis = 0; axis < x.shape.size(); ++axis)
    places = places * dimension(graph, x.shape[axis]) + x.coordinates[axis];
  SparseTensor result{x.values, shape};
  for (const Dim& stride : dense_strides(shape)) {
    result.coordinates.push_back(
        map(kRem, {places / dimension(graph, stride), dimension(graph, shape[result.coordinates.size()])}));
  }
  return result;
}

FilledRows fill_empty_rows(const SparseTensor& x, Value fill) {
  if (x.shape.empty()) fail("a scalar has no rows");
  Graph& graph = fill.graph();
  const Value rows = x.coordinates[0];
  const Value is_empty = map(kNot, {cast(segment_sizes(rows, rows, x.shape[0]), DType::kBool)});
  const Value added = compact(is_empty);
  const Value order = sort_positions(concat({rows, added}, 0), 0, false);
  const auto merged = [&](Value given, Value more) {
    return gather(concat({given, broadcast_to(more, added.shape())}, 0), {order});
  };
  SparseTensor filled{merged(x.values, fill), x.shape};
  for (const Value& each : x.coordinates)
    filled.coordinates.push_back(merged(each, filled.coordinates.empty() ? added : scalar_like(each, 0)));
  return {filled, is_empty, slice_axis(scatter(order, iota(graph, order.dim(0)), {order}), 0, 0, rows.dim(0))};
}

}  // namespace kiln::ops
