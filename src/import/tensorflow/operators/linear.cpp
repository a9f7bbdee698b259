// Linear algebra, and the diagonals of matrices.
#include "import/tensorflow/operators/operators.h"
#include "ops/diagonals.h"
#include "ops/lookups.h"
#include "ops/products.h"
#include "ops/solving.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

Value transposed_if(bool wanted, Value x) {
  expect_rank(x, 2);
  return wanted ? move_axis(x, -1, -2) : x;
}

Value batched_product(Call& call) {
  call.ignore({"grad_x", "grad_y"});
  const DType dtype = call.dtype("Tout", call.input(0).dtype());
  const Value a = transposed_if(call.flag("adj_x"), cast(call.input(0), dtype));
  return matmul(a, transposed_if(call.flag("adj_y"), cast(call.input(1), dtype)));
}

/// Both matrices are dense, and may have many zeros.
Value hinted_product(Call& call) {
  call.ignore({"a_is_sparse", "b_is_sparse"});
  const Value a = transposed_if(call.flag("transpose_a"), widened(call.input(0)));
  return matmul(a, transposed_if(call.flag("transpose_b"), widened(call.input(1))));
}

Value cross_product(Value a, Value b) { return cross(a, b, -1); }

Value matrix_inverse(Call& call) { return inverse(transposed_if(call.flag("adjoint"), call.input(0))); }

Value solve_triangular(Call& call) {
  const Triangle kept = call.flag("lower", true) ? Triangle::kLower : Triangle::kUpper;
  const Value matrix = triangle(call.input(0), kept, dimension(call.graph(), 0));
  return solve(transposed_if(call.flag("adjoint"), matrix), call.input(1));
}

/// The diagonals that the input at `position` names, or the main one.
Diagonals diagonals_from(Call& call, std::size_t position, std::string_view default_alignment) {
  const Ints k = call.optional_input(position) ? call.static_integers(call.input(position), "diagonals") : Ints{0};
  if (k.empty() || k.size() > 2) fail("expected one diagonal, or the lowest and the highest, not ", k);
  const std::string alignment = call.text("align", std::string(default_alignment));
  const bool upper_at_end = alignment.starts_with("RIGHT_");
  const bool lower_at_end = alignment.ends_with("_RIGHT");
  if (alignment != cat(upper_at_end ? "RIGHT" : "LEFT", "_", lower_at_end ? "RIGHT" : "LEFT")) {
    unsupported("align = ", quote(alignment), " is not supported");
  }
  return {k.front(), k.back(), upper_at_end, lower_at_end};
}

// The third versions of these operators can align their diagonals, and have another default.
constexpr std::string_view kAllLeft = "LEFT_LEFT";
constexpr std::string_view kUpperRight = "RIGHT_LEFT";

template <const std::string_view& kAlignment>
Value diagonals_of(Call& call) {
  return take_diagonals(call.input(0), diagonals_from(call, 1, kAlignment), call.optional_input(2));
}

template <const std::string_view& kAlignment>
Value set_diagonals(Call& call) {
  return put_diagonals(call.input(0), call.input(1), diagonals_from(call, 2, kAlignment));
}

template <const std::string_view& kAlignment>
Value matrix_from_diagonals(Call& call) {
  const Value values = call.input(0);
  const Diagonals diagonals = diagonals_from(call, 1, kAlignment);
  const int own_axes = diagonals.lowest == diagonals.highest ? 1 : 2;
  expect_rank(values, own_axes);
  // A size of -1 is the least that holds the diagonals; with two such the matrix is square.
  const Shape least{values.dim(-1) - min(diagonals.highest, 0), values.dim(-1) + max(diagonals.lowest, 0)};
  Shape matrix{call.evaluator().offsets(as_scalar(call.input(2)))[0],
               call.evaluator().offsets(as_scalar(call.input(3)))[0]};
  if (matrix == Shape{-1, -1}) matrix = Shape(2, max(least[0], least[1]));
  Shape shape(values.shape().begin(), values.shape().end() - own_axes);
  for (const int axis : {0, 1}) shape.push_back(max(matrix[axis], least[axis]));
  return put_diagonals(broadcast_to(call.input(4), shape), values, diagonals);
}

/// These two take the first half of the axes as the rows of a matrix, and the second half as its columns.
Value diagonal_tensor(Value x) {
  Shape shape = x.shape();
  shape.insert(shape.end(), x.shape().begin(), x.shape().end());
  return reshape(diagonal_matrix(flattened(x)), shape);
}

Value tensor_diagonal(Value x) {
  const Shape half(x.shape().begin(), x.shape().begin() + x.rank() / 2);
  return reshape(take_diagonals(reshape(x, {product(half), product(half)})), half);
}

}  // namespace

Value matrix_product(Call& call) {
  call.ignore({"grad_a", "grad_b"});
  const Value a = transposed_if(call.flag("transpose_a"), call.input(0));
  return matmul(a, transposed_if(call.flag("transpose_b"), call.input(1)));
}

Operators linear_operators() {
  return {
      {"BatchMatMul", batched_product},
      {"BatchMatMulV2", batched_product},
      {"BatchMatMulV3", batched_product},
      {"Cholesky", unary<cholesky>},
      {"Cross", binary<cross_product>},
      {"Diag", unary<diagonal_tensor>},
      {"DiagPart", unary<tensor_diagonal>},
      {"Einsum", [](Call& call) { return einsum(call.text("equation"), call.inputs()); }},
      {"MatMul", matrix_product},
      {"MatrixBandPart", [](Call& call) { return band_part(call.input(0), call.input(1), call.input(2)); }},
      {"MatrixDeterminant", unary<determinant>},
      {"MatrixDiag", unary<diagonal_matrix>},
      {"MatrixDiagPart", diagonals_of<kAllLeft>},
      {"MatrixDiagPartV2", diagonals_of<kAllLeft>},
      {"MatrixDiagPartV3", diagonals_of<kUpperRight>},
      {"MatrixDiagV2", matrix_from_diagonals<kAllLeft>},
      {"MatrixDiagV3", matrix_from_diagonals<kUpperRight>},
      {"MatrixInverse", matrix_inverse},
      {"MatrixSetDiag", set_diagonals<kAllLeft>},
      {"MatrixSetDiagV2", set_diagonals<kAllLeft>},
      {"MatrixSetDiagV3", set_diagonals<kUpperRight>},
      {"MatrixSolve",
       [](Call& call) { return solve(transposed_if(call.flag("adjoint"), call.input(0)), call.input(1)); }},
      {"MatrixTriangularSolve", solve_triangular},
      {"SparseMatMul", hinted_product},
  };
}

}  // namespace kiln::tensorflow
