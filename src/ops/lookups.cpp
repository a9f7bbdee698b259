#include "ops/lookups.h"

#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/requirements.h"
#include "support/error.h"

namespace kiln::ops {

Values element_indices(Value x, Value indices, std::int64_t axis) {
  if (indices.rank() != x.rank()) fail("the indices ", indices.shape(), " must have the rank of ", x.shape());
  const std::int64_t chosen = normalize_axis(axis, x.rank());
  Values all;
  for (std::int64_t each = 0; each < x.rank(); ++each) {
    all.push_back(each == chosen ? indices : coordinate(x.graph(), indices.shape(), each));
  }
  return all;
}

Values tuple_indices(Value table, Value indices, std::int64_t batch_rank) {
  expect_rank(indices, 1);
  const Shape outer(indices.shape().begin(), indices.shape().end() - 1);
  if (batch_rank < 0 || batch_rank > outer.size()) fail(indices.shape(), " has no ", batch_rank, " batch axes");
  if (indices.dim(-1).value() > table.rank() - batch_rank)
    fail("cannot index ", table.shape(), " by ", indices.shape());
  Values all;
  for (std::int64_t axis = 0; axis < batch_rank; ++axis) all.push_back(coordinate(indices.graph(), outer, axis));
  for (std::int64_t i = 0; i < indices.dim(-1).value(); ++i)
    all.push_back(squeeze(slice_axis(indices, -1, i, 1), {-1}));
  return all;
}

Value take_along_broadcasting(Value x, Value indices, std::int64_t axis) {
  if (indices.rank() != x.rank()) fail("the indices ", indices.shape(), " must have the rank of ", x.shape());
  axis = normalize_axis(axis, x.rank());
  Shape shape = x.shape();
  shape[axis] = 1;
  indices = broadcast_to(indices, broadcast_shapes(shape, indices.shape()));
  shape = indices.shape();
  shape[axis] = x.dim(axis);
  x = broadcast_to(x, shape);
  return gather(x, element_indices(x, indices, axis));
}

Value take_masked(Value x, Value mask) {
  const Shape shape = broadcast_shapes(x.shape(), mask.shape());
  const Value places = compact(flattened(broadcast_to(mask, shape)));
  return gather(flattened(broadcast_to(x, shape)), {places});
}

Value repeated_positions(Value counts, std::optional<Dim> total) {
  Graph& graph = counts.graph();
  if (counts.rank() != 1) fail("expected a vector of counts, not ", counts.shape());
  counts = cast(counts, DType::kInt64);
  require_within(counts, 0, INT32_MAX, "count");
  const Dim found = bind(sum(counts, {0}), "count");
  if (total) require(graph, *total - found, {"the counts add up to ", found, ", not ", *total});
  const Dim size = total.value_or(found);
  // A position is the number of runs that have ended before it.
  const Value ends = cumulative(Function::kAdd, counts, 0);
  const Value ones = full(graph, ends.type(), 1);
  const Value marks = scatter(full(graph, {DType::kInt64, {size + 1}}, 0), ones, {ends}, Function::kAdd);
  return cumulative(Function::kAdd, slice_axis(marks, 0, 0, size), 0);
}

Value nonzero(Value x) {
  const Value positions = expand_dims(compact(cast(flattened(x), DType::kBool)), {0});
  const Value strides = expand_dims(dimensions(x.graph(), dense_strides(x.shape())), {1});
  const Value extents = expand_dims(dimensions(x.graph(), x.shape()), {1});
  return map(Function::kRem, {positions / strides, extents});
}

Value one_hot(Value indices, const Dim& depth, std::int64_t axis) {
  axis = normalize_axis(axis, indices.rank() + 1);
  const Value chosen = expand_dims(cast(indices, DType::kInt64), {axis});
  Shape shape = chosen.shape();
  shape[axis] = depth;
  return equal(chosen, coordinate(indices.graph(), shape, axis));
}

Value triangle(Value x, Triangle kept, Value offset) {
  expect_rank(x, 2);
  const Shape matrix{x.dim(-2), x.dim(-1)};
  const Value columns = coordinate(x.graph(), matrix, 1);
  const Value diagonal = columns - coordinate(x.graph(), matrix, 0);
  const Value inside = kept == Triangle::kUpper ? less_equal(offset, diagonal) : less_equal(diagonal, offset);
  return where(inside, x, scalar_like(x, 0));
}

}  // namespace kiln::ops
