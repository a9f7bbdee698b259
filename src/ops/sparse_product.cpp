#include "ops/sparse_product.h"

#include <algorithm>
#include <cmath>

#include "ir/estimates.h"
#include "ops/arithmetic.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/scans.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// Eight of the widest vectors, and two: fewer would wait for each other's additions.
constexpr std::int64_t kWidestPanel = 128;
constexpr std::int64_t kNarrowestPanel = 32;
/// Of the cache, in floats.
constexpr std::int64_t kLine = 16;

std::vector<Type> sparse_product_type(const Node& node) {
  const Value blocks = node.operands[0];
  const Value positions = node.operands[1];
  const Value offsets = node.operands[2];
  const Value table = node.operands[3];
  const bool are_indices = is_integer(positions.dtype()) && is_integer(offsets.dtype()) && offsets.rank() == 1;
  if (!are_indices || blocks.rank() != 3 || table.rank() != 4 || positions.shape() != Shape{blocks.dim(0)} ||
      table.dim(2) != blocks.dim(2) || table.dtype() != blocks.dtype()) {
    fail("cannot multiply ", table.type(), " by blocks of ", blocks.type(), " at ", positions.type(), " and ",
         offsets.type());
  }
  return {{result_type(Function::kMul, {{blocks.dtype(), table.dtype()}}),
           {table.dim(0), offsets.dim(0) - 1, blocks.dim(1), table.dim(3)}}};
}

const Op kSparseProduct{
    .name = "sparse_product", .primitive = Primitive::kSparseProduct, .arity = 4, .infer = sparse_product_type};

}  // namespace

Family sparse_ops() { return {&kSparseProduct}; }

// A row's number is how many rows have ended by its first block.
Value SparseRows::block_rows() const {
  Graph& graph = blocks.graph();
  const Dim& count = blocks.dim(0);
  const Value ends = cast(slice_axis(offsets, 0, 1, offsets.dim(0) - 1), DType::kInt64);
  const Value none = full(graph, {DType::kInt64, {count + 1}}, 0);
  const Value ending = scatter(none, full(graph, ends.type(), 1), {ends}, Function::kAdd);
  return slice_axis(cumulative(Function::kAdd, ending, 0), 0, 0, count);
}

SparseRows in_rows(Value blocks, Value rows, Value columns, Value order, const Dim& count) {
  const Value none = full(blocks.graph(), {DType::kInt64, {count + 1}}, 0);
  const Value ones = full(blocks.graph(), rows.type(), 1);
  const Value sizes = scatter(none, ones, {rows + 1}, Function::kAdd);
  return {gather(blocks, {order}), gather(columns, {order}), cumulative(Function::kAdd, sizes, 0)};
}

Value sparse_product(const SparseRows& matrix, Value table) {
  return emit(kSparseProduct, {matrix.blocks, matrix.positions, matrix.offsets, table});
}

Value times_sparse(Value x, const SparseRows& matrix, std::int64_t widest, bool stands_for_dense) {
  const Dim& count = x.dim(0);
  const Dim& width = matrix.blocks.dim(2);
  const Dim panels = ceil_div(count, widest);
  // A few rows should not cost what a whole panel does.
  const Dim panel = count.is_constant() ? widest : min(max(ceil_div(count, kLine), 1) * kLine, widest);
  const Value padded = pad(x, scalar_like(x, 0), {0, 0}, {panels * panel - count, 0});
  const Value table = transpose(reshape(padded, {panels, panel, x.dim(1)}), {0, 2, 1});
  Value y = sparse_product(matrix, reshape(table, {panels, floor_div(x.dim(1), width), width, panel}));
  if (stands_for_dense) {
    const Value zero_or_nan = expand_dims(sum(table * 0, {1}), {1, 2});
    y = where(is_finite(y), y + zero_or_nan, y);
  }
  const Dim rows = y.dim(1) * y.dim(2);
  y = transpose(reshape(y, {panels, rows, panel}), {0, 2, 1});
  return slice_axis(reshape(y, {panels * panel, rows}), 0, 0, count);
}

std::int64_t sparse_panel(Value x, std::int64_t cache_bytes) {
  std::int64_t widest = x.dim(0).is_constant() ? kWidestPanel : kWidestPanel / 2;
  while (widest > kNarrowestPanel && widest * typical(x.dim(1)) * size_of(x.dtype()) > cache_bytes) widest /= 2;
  if (!x.dim(0).is_constant()) return widest;
  const std::int64_t count = std::max<std::int64_t>(x.dim(0).value(), 1);
  if (count <= widest) return count;
  // Panels of about one size, in whole lines of the cache.
  return ceil_div(count, ceil_div(count, widest).value() * kLine).value() * kLine;
}

}  // namespace kiln::ops
