// Operators that read or write at places that are data.
#include "import/slicing.h"
#include "import/tflite/operators/operators.h"
#include "ops/batched_take.h"
#include "ops/diagonals.h"
#include "ops/lookups.h"
#include "ops/segments.h"
#include "ops/sorting.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

Value gather_operator(Call& call) {
  const Value table = call.input(0);
  const Value indices = call.input(1);
  const std::int64_t axis = call.option("axis");
  const std::int64_t batch_rank = call.option("batch_rank");
  return batch_rank == 0 ? take_at(call.evaluator(), table, indices, axis)
                         : take_batched(table, indices, axis, batch_rank);
}

Value gather_tuples(Call& call) {
  const Value table = call.input(0);
  return gather(table, tuple_indices(table, call.input(1)));
}

Value embedding_lookup(Call& call) {
  const Value indices = call.input(0);
  return take(is_float(call.result().dtype) ? call.weights(1) : call.input(1), indices, 0);
}

/// Each row of the indices names a place in a sparse tensor of lookups, whose last axis is combined.
Value sparse_embedding_lookup(Call& call) {
  enum Combiner { kSum, kMean, kRootOfSquares };
  const auto combiner = call.choice<Combiner>("combiner", {{"sum", kSum}, {"mean", kMean}, {"sqrtn", kRootOfSquares}});
  const Value ids = call.input(0);
  const Value found = take(call.number(4), ids, 0);
  const Value weights = along_axis(call.number(3), found, 0);
  Shape shape = call.evaluator().extents(call.input(2));
  if (shape.empty()) fail("its sparse tensor has no axes");
  shape.pop_back();
  const Value places = cast(slice_axis(call.input(1), 1, 0, std::ssize(shape)), kInt64);
  const Value buckets = sum(places * dimensions(call.graph(), dense_strides(shape)), {1});
  const auto totals = [&](Value x) { return reduce_segments(Function::kAdd, x, buckets, product(shape)); };

  Value y = totals(found * weights);
  if (combiner != kSum) {
    const Value divisor = combiner == kMean ? totals(weights) : sqrt(totals(weights * weights));
    y = where(equal(divisor, scalar_like(divisor, 0)), y, y / divisor);
  }
  shape.insert(shape.end(), y.shape().begin() + 1, y.shape().end());
  return reshape(y, shape);
}

/// The keys are sorted. A lookup that misses gives zeros.
Values hashtable_lookup(Call& call) {
  const Value wanted = call.input(0);
  const Value keys = call.input(1);
  const Value places = minimum(search_sorted(keys, wanted, false), dimension(call.graph(), keys.dim(0) - 1));
  const Value hits = equal(take(keys, places, 0), wanted);
  const Value rows = take(call.input(2), places, 0);
  return {where(along_axis(hits, rows, 0), rows, scalar_like(rows, 0)), cast(hits, kUint8)};
}

Value scatter_tuples(Call& call) {
  const Value updates = call.input(1);
  const Value zeros = full(call.graph(), {updates.dtype(), call.evaluator().extents(call.input(2))}, 0);
  const Function combiner = updates.dtype() == kBool ? Function::kOr : Function::kAdd;
  return scatter(zeros, updates, tuple_indices(zeros, call.input(0)), combiner);
}

Value sparse_to_dense(Call& call) {
  call.ignore("validate");
  const Value table = broadcast_to(as_scalar(call.input(3)), call.evaluator().extents(call.input(1)));
  Value indices = call.input(0);
  if (indices.rank() < 2) indices = expand_dims(flattened(indices), {1});
  const Value values = broadcast_to(call.input(2), {indices.dim(0)});
  return scatter(table, values, tuple_indices(table, indices));
}

/// The start is moved, if need be, so that the update fits.
Value dynamic_update_slice(Call& call) {
  const Value x = call.input(0);
  const Value update = call.input(1);
  const Message misfit{"cannot put ", update.shape(), " into ", x.shape()};
  require(call.graph(), x.rank() != update.rank(), misfit);
  const Value starts = reshape(cast(call.input(2), kInt64), {x.rank()});
  // The axes that it fills at the end need no indices.
  Shape indexed = update.shape();
  while (!indexed.empty() && indexed.back() == x.dim(indexed.size() - 1)) indexed.pop_back();
  Values indices;
  for (std::int64_t axis = 0; axis < std::ssize(indexed); ++axis) {
    const Dim room = x.dim(axis) - indexed[axis];
    require(call.graph(), min(room, 0), misfit);
    const Value start = maximum(select_along(starts, 0, axis), scalar_like(starts, 0));
    indices.push_back(coordinate(call.graph(), indexed, axis) + minimum(start, dimension(call.graph(), room)));
  }
  return indices.empty() ? update : scatter(x, update, indices);
}

Value one_hot_operator(Call& call) {
  const Dim depth = call.evaluator().extents(as_scalar(call.input(1)))[0];
  const Value hot = one_hot(call.input(0), depth, call.option("axis"));
  const Value on = as_scalar(call.input(2));
  return where(hot, on, as_scalar(call.input(3)));
}

Value set_diagonal(Call& call) {
  const Value x = call.input(0);
  return put_diagonals(x, call.input(1));
}

}  // namespace

Operators indexing_operators() {
  return {
      {"BUCKETIZE", +[](Call& call) { return bucketize(call.number(0), call.reals("boundaries")); }},
      {"DYNAMIC_UPDATE_SLICE", dynamic_update_slice},
      {"EMBEDDING_LOOKUP", embedding_lookup},
      {"EMBEDDING_LOOKUP_SPARSE", sparse_embedding_lookup},
      {"GATHER", gather_operator},
      {"GATHER_ND", gather_tuples},
      {"HASHTABLE_LOOKUP", hashtable_lookup},
      {"MATRIX_DIAG", +[](Call& call) { return diagonal_matrix(call.input(0)); }},
      {"MATRIX_SET_DIAG", set_diagonal},
      {"ONE_HOT", one_hot_operator},
      {"SCATTER_ND", scatter_tuples},
      {"SPARSE_TO_DENSE", sparse_to_dense},
      {"WHERE", +[](Call& call) { return transpose(nonzero(call.input(0)), {1, 0}); }},
  };
}

}  // namespace kiln::tflite
