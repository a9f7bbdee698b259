#include "trace/sparse_argument.h"

#include <algorithm>

#include "import/slicing.h"
#include "ops/lookups.h"
#include "ops/ops.h"
#include "ops/requirements.h"
#include "ops/sorting.h"
#include "reference/interpreter.h"
#include "trace/operands.h"
#include "trace/sizes.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum DType;

void expect(Value condition, const Message& message) {
  if (!is_constant(condition)) return require_all(condition, message);
  const Value all = reduce(Function::kAnd, condition, axes_between(0, condition.rank()));
  require(condition.graph(), evaluate(all).integer_at(0) == 0, message);
}

Value index_vector(Draft& draft, const Argument& given, const std::string& key) {
  const Value x = as_tensor(draft, given);
  if (x.rank() != 1 || !is_integer(x.dtype())) fail(key, " must be a vector of integers, not ", x.type());
  return x;
}

/// `x` has an element for each of `data`.
Value positions_within(Value x, Value data, const Dim& extent, const std::string& key) {
  x = require_shape(x, {data.dim(0)}, {key + " has the shape ", x.shape(), ", but data has ", data.shape()});
  const Value wide = cast(x, kInt64);
  const Value is_within =
      map(Function::kAnd, {less_equal(scalar_like(wide, 0), wide), less(wide, dimension(x.graph(), extent))});
  expect(is_within, {key + " must be from 0 up to but not including ", extent});
  return x;
}

SparseRows checked_rows(Value blocks, Value positions, Value offsets, const Shape& shape) {
  Graph& graph = blocks.graph();
  const Message misfit{"blocks of ", blocks.dim(1), " by ", blocks.dim(2), " do not tile ", shape};
  for (const int axis : {0, 1}) {
    require(graph, min(blocks.dim(axis + 1) - 1, 0), misfit);
    require(graph, mod(shape[axis], blocks.dim(axis + 1)), misfit);
  }
  const Dim rows = floor_div(shape[0], blocks.dim(1));
  offsets = require_shape(offsets, {rows + 1}, {"indptr must have ", rows + 1, " elements, not ", offsets.dim(0)});
  const Value wide = cast(offsets, kInt64);
  expect(equal(slice_axis(wide, 0, 0, 1), scalar_like(wide, 0)), {"indptr must start with 0"});
  expect(less_equal(slice_axis(wide, 0, 0, rows), slice_axis(wide, 0, 1, rows)), {"indptr must not decrease"});
  expect(equal(slice_axis(wide, 0, rows, 1), dimension(graph, blocks.dim(0))),
         {"indptr must end with the length of data, ", blocks.dim(0)});
  return {blocks, positions_within(positions, blocks, floor_div(shape[1], blocks.dim(2)), "indices"), offsets};
}

}  // namespace

bool is_constant(Value x) {
  // A longer way is not worth following.
  constexpr int kMostNodes = 64;
  Values pending{x};
  for (int count = 0; count < kMostNodes && !pending.empty(); ++count) {
    const Node& node = pending.back().node();
    pending.pop_back();
    if (node.is(Primitive::kParameter) || node.is(Primitive::kExternal) || !node.mentioned_symbols().empty())
      return false;
    pending.insert(pending.end(), node.operands.begin(), node.operands.end());
  }
  return pending.empty();
}

Sparse read(const Reader& reader, const Argument& given, As<Sparse>) {
  using Keys = std::vector<std::string>;
  Draft& draft = reader.draft;
  const Group* group = given.as<Group>();
  const bool has_rows = group && group->keys == Keys{"data", "indices", "indptr", "shape"};
  if (!has_rows && !(group && group->keys == Keys{"coords", "data", "shape"})) {
    fail(
        "expected a matrix of SciPy's, or a dict of data, indices, indptr and shape, or of data, coords and shape, "
        "not ",
        given);
  }
  Sparse matrix{checked_extents(draft, read(reader, group->items.back(), As<Shape>()))};
  const Value data = as_tensor(draft, group->items[has_rows ? 0 : 1]);
  matrix.has_blocks = has_rows && data.rank() == 3;
  if (data.rank() != 1 && !matrix.has_blocks)
    fail("data must be a vector, or for BSR a stack of blocks, not ", data.shape());
  if (has_rows) {
    if (matrix.shape.size() != 2) fail("the shape must have two sizes, not ", matrix.shape);
    const Values indices{index_vector(draft, group->items[1], "indices"),
                         index_vector(draft, group->items[2], "indptr")};
    matrix.rows =
        checked_rows(matrix.has_blocks ? data : expand_dims(data, {1, 2}), indices[0], indices[1], matrix.shape);
    return matrix;
  }
  const Arguments* coordinates = group->items[0].sequence();
  if (!coordinates || coordinates->size() != matrix.shape.size())
    fail("coords must be a vector for each axis of ", matrix.shape);
  matrix.entries = {data, matrix.shape};
  for (std::size_t axis = 0; axis < matrix.shape.size(); ++axis) {
    const std::string key = cat("coords[", axis, "]");
    matrix.entries->coordinates.push_back(
        cast(positions_within(index_vector(draft, coordinates->at(axis), key), data, matrix.shape[axis], key), kInt64));
  }
  return matrix;
}

Argument to_argument(const Sparse& matrix) {
  Values sizes;
  for (const Dim& size : matrix.shape)
    sizes.push_back(dimension((matrix.rows ? matrix.rows->blocks : matrix.entries->values).graph(), size));
  if (matrix.entries)
    return {Group{Group::Kind::kDict,
                  {tuple_of(matrix.entries->coordinates), matrix.entries->values, tuple_of(sizes)},
                  {"coords", "data", "shape"}}};
  const auto& [blocks, positions, offsets] = *matrix.rows;
  const Value data = matrix.has_blocks ? blocks : squeeze(blocks, {1, 2});
  return {
      Group{Group::Kind::kDict, {data, positions, offsets, tuple_of(sizes)}, {"data", "indices", "indptr", "shape"}}};
}

SparseTensor Sparse::as_entries() const {
  if (entries) return *entries;
  const Value blocks = rows->blocks;
  SparseTensor result{reshape(blocks, {product(blocks.shape())}), shape};
  for (std::int64_t axis = 1; const Value& places : {rows->block_rows(), cast(rows->positions, kInt64)}) {
    const Value first = expand_dims(places * dimension(blocks.graph(), blocks.dim(axis)), {1, 2});
    result.coordinates.push_back(
        reshape(first + coordinate(blocks.graph(), blocks.shape(), axis++), result.values.shape()));
  }
  return result;
}

SparseRows sorted_into_rows(Value blocks, Value rows, Value columns, const Dim& count) {
  Value order = sort_positions(rows, 0, false);
  if (is_constant(rows)) order = constant(blocks.graph(), evaluate(order));
  return in_rows(blocks, rows, columns, order, count);
}

}  // namespace kiln::trace
