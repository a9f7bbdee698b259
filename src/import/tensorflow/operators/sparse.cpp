// Sparse tensors: a row of coordinates for each value, in any order, and the shape of the dense tensor.
#include "import/shaping.h"
#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/lookups.h"
#include "ops/rearranging.h"
#include "ops/requirements.h"
#include "ops/segments.h"
#include "ops/sorting.h"
#include "ops/sparse_tensors.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

/// A vector for each axis. They are required to be within `shape`.
Values coordinates_in(Value indices, const Shape& shape) {
  expect_rank(indices, 2);
  indices = require_shape(cast(indices, DType::kInt64), {indices.dim(0), std::ssize(shape)},
                          {"the indices ", indices.shape(), " do not suit a tensor of ", shape});
  Values coordinates;
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    coordinates.push_back(select_along(indices, 1, axis));
    require_within(coordinates.back(), 0, shape[axis] - 1, cat("index along axis ", axis));
  }
  return coordinates;
}

/// The first three inputs.
struct Sparse : SparseTensor {
  explicit Sparse(Call& call) : SparseTensor{call.input(1), extents_from(call, 2)} {
    coordinates = coordinates_in(call.input(0), shape);
  }
};

Value indices_of(const SparseTensor& x) { return stack(x.coordinates, 1); }

Value row_major_places(Value indices, const Shape& shape) {
  return sum(indices * dimensions(indices.graph(), dense_strides(shape)), {1});
}

Value sparse_times_dense(Call& call) {
  const Sparse a(call);
  const int outer = call.flag("adjoint_a") ? 1 : 0;
  const Value b = call.flag("adjoint_b") ? move_axis(call.input(3), -1, 0) : call.input(3);
  const Message mismatch{"cannot multiply the sparse ", a.shape, " and ", call.input(3).shape()};
  require(call.graph(), a.shape.size() != 2 || b.rank() != 2, mismatch);
  require(call.graph(), a.shape[1 - outer] - b.dim(0), mismatch);
  return scatter_product(
      {a.values, {a.shape[outer], a.shape[1 - outer]}, {a.coordinates[outer], a.coordinates[1 - outer]}}, b);
}

Value sparse_plus_dense(Call& call) {
  const Sparse a(call);
  const Value b = require_shape(call.input(3), a.shape, {"cannot add ", a.shape, " and ", call.input(3).shape()});
  return scatter(b, a.values, a.coordinates, kAdd);
}

template <Function kFunction>
Value combine_with_dense(Call& call) {
  const Sparse a(call);
  return map(kFunction, {a.values, gather(broadcast_to(call.input(3), a.shape), a.coordinates)});
}

Value densify(Call& call) {
  call.ignore("validate_indices");
  Value indices = call.input(0);
  if (indices.rank() < 2) indices = expand_dims(flattened(indices), {1});
  const Shape shape = extents_from(call, 1);
  const Value values = broadcast_to(call.input(2), {indices.dim(0)});
  return scatter(broadcast_to(call.input(3), shape), values, coordinates_in(indices, shape));
}

Value sum_sparse(Call& call) {
  const Sparse a(call);
  const Ints axes = distinct_axes(call, call.input(3), std::ssize(a.shape));
  Shape shape = a.shape;
  Values places = a.coordinates;
  for (const std::int64_t axis : axes) {
    shape[axis] = 1;
    places[axis] = full(call.graph(), places[axis].type(), 0);
  }
  const Value totals = scatter(full(call.graph(), {a.values.dtype(), shape}, 0), a.values, places, kAdd);
  return call.flag("keep_dims") ? totals : squeeze(totals, axes);
}

Values reorder(Call& call) {
  const Value order = sort_positions(row_major_places(call.input(0), extents_from(call, 2)), 0, false);
  return {gather(call.input(0), {order}), gather(call.input(1), {order})};
}

Values reshape_sparse(Call& call) {
  const Shape from = extents_from(call, 1);
  const Shape to = reshape_to(call.evaluator(), full(call.graph(), {DType::kBool, from}, 0), call.input(2)).shape();
  if (from.empty()) fail("a sparse tensor needs an axis");
  const Values coordinates = coordinates_in(call.input(0), from);
  return {indices_of(reshape({coordinates[0], from, coordinates}, to)), dimensions(call.graph(), to)};
}

/// Gives the indices and the values in the order of their rows, which rows were empty, and where each value went.
Values fill_rows(Call& call) {
  const Sparse a(call);
  const auto [filled, was_empty, destinations] = fill_empty_rows(a, call.input(3));
  return {indices_of(filled), filled.values, was_empty, destinations};
}

/// The likeliest class of each step of scores [time, batch, class], less blanks and repeats, as a sparse tensor; and
/// the negated sum of those classes' scores.
Values decode_greedily(Call& call) {
  Graph& graph = call.graph();
  const Value scores = transpose(call.input(0), {1, 0, 2});
  const Value labels = squeeze(arg_extremum(kMax, scores, 2), {2});
  const Value spoken = less(iota(graph, scores.dim(1)), expand_dims(cast(call.input(1), DType::kInt64), {1}));
  const std::int64_t blank = call.integer("blank_index", -1);
  Value dropped = equal(labels, dimension(graph, blank < 0 ? scores.dim(2) + blank : blank));
  if (call.flag("merge_repeated")) {
    dropped = map(kOr, {dropped, equal(labels, pad_or_crop(labels, scalar_like(labels, -1), {0, 1}, {0, -1}))});
  }
  const Value kept = map(kAnd, {spoken, map(kNot, {dropped})});
  const Value found = nonzero(kept);
  const Values places{select_along(found, 0, 0), select_along(found, 0, 1)};
  const Value ranks = cumulative(kAdd, cast(kept, DType::kInt64), 1, {.exclusive = true});
  const Value columns = gather(ranks, places);
  const Value best = reduce(kMax, scores, {2});
  return {concat({expand_dims(places[0], {1}), expand_dims(columns, {1})}, 1), gather(labels, places),
          concat({dimensions(graph, {scores.dim(0)}), flattened(segment_count(columns))}, 0),
          -sum(where(spoken, best, scalar_like(best, 0)), {1}, kKeepDims)};
}

}  // namespace

Operators sparse_operators() {
  return {
      {"CTCGreedyDecoder", decode_greedily},
      {"SparseDenseCwiseAdd", combine_with_dense<kAdd>},
      {"SparseDenseCwiseDiv", combine_with_dense<kDiv>},
      {"SparseDenseCwiseMul", combine_with_dense<kMul>},
      {"SparseFillEmptyRows", fill_rows},
      {"SparseReduceSum", sum_sparse},
      {"SparseReorder", reorder},
      {"SparseReshape", reshape_sparse},
      {"SparseTensorDenseAdd", sparse_plus_dense},
      {"SparseTensorDenseMatMul", sparse_times_dense},
      {"SparseToDense", densify},
  };
}

}  // namespace kiln::tensorflow
