#include "ops/determinant.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/recurrence.h"
#include "ops/scans.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

/// Clears one column below the diagonal. The state is the matrices [batch, row, column], and the signed product of
/// the pivots so far.
Values eliminate(const Capture& /*outer*/, const Values& elements, const Values& state) {
  const Value column = elements[0];
  Graph& graph = column.graph();
  const Value rows = iota(graph, state[0].dim(1));
  const Value sizes = abs(take(state[0], column, 2));
  const Value best = arg_extremum(Function::kMax, where(less(rows, column), scalar_like(sizes, -1), sizes), 1);
  const Value swapped = where(equal(rows, column), best, where(equal(rows, best), column, rows));
  const Value matrices = gather(state[0], {coordinate(graph, swapped.shape(), 0), swapped});

  const Value pivot_row = take(matrices, column, 1);
  const Value pivot = take(pivot_row, column, 1);
  // A pivot of 0 has only zeros below it.
  const Value divisor = where(equal(pivot, scalar_like(pivot, 0)), scalar_like(pivot, 1), pivot);
  const Value factors = take(matrices, column, 2) / expand_dims(divisor, {1});
  const Value cleared = matrices - expand_dims(factors, {2}) * expand_dims(pivot_row, {1});
  return {cleared, state[1] * where(equal(squeeze(best, {1}), column), pivot, -pivot)};
}

}  // namespace

Value determinant(Value x) {
  Graph& graph = x.graph();
  const Message mismatch{"expected square matrices, not ", x.shape()};
  require(graph, x.rank() < 2, mismatch);
  require(graph, x.dim(-1) - x.dim(-2), mismatch);
  const Shape batch(x.shape().begin(), x.shape().end() - 2);
  const Dim& size = x.dim(-1);
  if (size == 0) return full(graph, {x.dtype(), batch}, 1);
  const Values state{reshape(x, {product(batch), size, size}), full(graph, {x.dtype(), {product(batch)}}, 1)};
  return reshape(recur({{iota(graph, size)}, state}, eliminate)[1], batch);
}

}  // namespace kiln::ops
