#include "ops/solving.h"

#include "ops/diagonals.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/recurrence.h"

namespace kiln::ops {
namespace {

Shape leading_axes(Value matrices) {
  expect_rank(matrices, 2);
  return {matrices.shape().begin(), matrices.shape().end() - 2};
}

void expect_square(Value x) {
  require(x.graph(), x.rank() < 2 ? 1 : x.dim(-1) - x.dim(-2), {"expected square matrices, not ", x.shape()});
}

Shape with_matrix_of(Shape batch, Value x) {
  batch.insert(batch.end(), {x.dim(-2), x.dim(-1)});
  return batch;
}

/// [matrix, row, column], with a matrix for each element of `batch`.
Value stacked(Value x, const Shape& batch) {
  return reshape(broadcast_to(widened(x), with_matrix_of(batch, x)), with_matrix_of({product(batch)}, x));
}

/// Matrices whose row `column` has been swapped with the one from there down that is largest in that column.
struct Pivoted {
  Pivoted(Value given, Value column) : rows(iota(column.graph(), given.dim(1))) {
    const Value sizes = abs(take(given, column, 2));
    best = arg_extremum(Function::kMax, where(less(rows, column), scalar_like(sizes, -1), sizes), 1);
    const Value swapped = where(equal(rows, column), best, where(equal(rows, best), column, rows));
    matrices = gather(given, {coordinate(column.graph(), swapped.shape(), 0), swapped});
  }

  Value rows;
  Value best;
  Value matrices;
};

/// Makes one column of the augmented matrices that of the identity.
Values clear_column(const Capture& /*outer*/, const Values& elements, const Values& state) {
  const Value column = elements[0];
  const auto [rows, best, matrices] = Pivoted(state[0], column);
  const Value pivot_row = expand_dims(take(matrices, column, 1), {1});
  const Value scaled = pivot_row / expand_dims(take(pivot_row, column, 2), {2});
  const Value cleared = matrices - expand_dims(take(matrices, column, 2), {2}) * scaled;
  return {where(expand_dims(equal(rows, column), {1}), scaled, cleared)};
}

/// Clears one column below the diagonal. The state is the matrices, and the signed product of the pivots so far.
Values eliminate(const Capture& /*outer*/, const Values& elements, const Values& state) {
  const Value column = elements[0];
  const auto [rows, best, matrices] = Pivoted(state[0], column);
  const Value pivot_row = take(matrices, column, 1);
  const Value pivot = take(pivot_row, column, 1);
  // A pivot of 0 has only zeros below it.
  const Value divisor = where(equal(pivot, scalar_like(pivot, 0)), scalar_like(pivot, 1), pivot);
  const Value factors = take(matrices, column, 2) / expand_dims(divisor, {1});
  const Value cleared = matrices - expand_dims(factors, {2}) * expand_dims(pivot_row, {1});
  return {cleared, state[1] * where(equal(squeeze(best, {1}), column), pivot, -pivot)};
}

/// Gives what is left of the matrices, and one column of their factors.
Values factor_column(const Capture& /*outer*/, const Values& elements, const Values& state) {
  const Value own = take(state[0], elements[0], 2);
  const Value scaled = own / expand_dims(sqrt(take(own, elements[0], 1)), {1});
  const Value column = where(less(iota(own.graph(), own.dim(1)), elements[0]), scalar_like(own, 0), scaled);
  return {state[0] - expand_dims(column, {2}) * expand_dims(column, {1}), column};
}

}  // namespace

Value solve(Value matrix, Value right) {
  expect_square(matrix);
  const Shape batch = broadcast_shapes(leading_axes(matrix), leading_axes(right));
  const Dim& size = matrix.dim(-1);
  const Value augmented = concat({stacked(matrix, batch), stacked(right, batch)}, 2);
  const Value solved = size == 0 ? augmented : recur({{iota(matrix.graph(), size)}, {augmented}}, clear_column)[0];
  return cast(reshape(slice_axis(solved, 2, size, right.dim(-1)), with_matrix_of(batch, right)), right.dtype());
}

Value inverse(Value x) {
  expect_square(x);
  return solve(x, identity_matrix(x.graph(), {x.dtype(), {x.dim(-1), x.dim(-1)}}));
}

Value determinant(Value x) {
  expect_square(x);
  const Shape batch = leading_axes(x);
  if (x.dim(-1) == 0) return full(x.graph(), {x.dtype(), batch}, 1);
  const Value matrices = stacked(x, batch);
  const Values state{matrices, full(x.graph(), {matrices.dtype(), {matrices.dim(0)}}, 1)};
  return cast(reshape(recur({{iota(x.graph(), x.dim(-1))}, state}, eliminate)[1], batch), x.dtype());
}

Value cholesky(Value x) {
  expect_square(x);
  if (x.dim(-1) == 0) return x;
  const Value matrices = stacked(x, leading_axes(x));
  const Type column{matrices.dtype(), {matrices.dim(0), matrices.dim(1)}};
  const Value columns = recur({{iota(x.graph(), x.dim(-1))}, {matrices}, {column}}, factor_column)[1];
  return cast(reshape(move_axis(columns, 0, 2), x.shape()), x.dtype());
}

}  // namespace kiln::ops
