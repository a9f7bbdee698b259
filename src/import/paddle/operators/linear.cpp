// Products of matrices, and their diagonals.
#include <algorithm>

#include "import/paddle/operators/operators.h"
#include "ops/diagonals.h"
#include "ops/lookups.h"
#include "ops/products.h"
#include "ops/solving.h"

namespace kiln::paddle {
namespace {

using namespace ops;

Value flipped_if(bool flips, Value x) { return flips && x.rank() > 1 ? move_axis(x, -1, -2) : x; }

Value plain_product(Call& call) { return matmul(call.input(0), call.input(1)); }

Value transposed_product(Call& call) {
  return matmul(flipped_if(call.flag("transpose_x"), call.input(0)),
                flipped_if(call.flag("transpose_y"), call.input(1)));
}

Value scaled_product(Call& call) {
  if (call.integer("head_number", 1) != 1) unsupported("head_number is not supported");
  const double alpha = call.real("alpha", 1);
  return alpha == 1 ? transposed_product(call) : transposed_product(call) * alpha;
}

/// The extents before `axis`, and those from it on.
std::pair<Shape, Shape> shape_round(Value x, std::int64_t axis) {
  const auto middle = x.shape().begin() + normalize_axis(axis, x.rank());
  return {{x.shape().begin(), middle}, {middle, x.shape().end()}};
}

/// Each operand is a matrix, whose columns start at that axis.
Value product_of_flattened(Value x, std::int64_t x_axis, Value y, std::int64_t y_axis) {
  auto [shape, depth] = shape_round(x, x_axis);
  const auto [rows, columns] = shape_round(y, y_axis);
  Shape left = shape;
  left.push_back(product(depth));
  shape.insert(shape.end(), columns.begin(), columns.end());
  return reshape(matmul(reshape(x, left), reshape(y, {product(rows), product(columns)})), shape);
}

Value flattening_product(Call& call) {
  return product_of_flattened(call.input(0), call.integer("x_num_col_dims", 1), call.input(1),
                              call.integer("y_num_col_dims", 1));
}

Value fully_connected(Call& call) {
  if (call.flag("padding_weights")) unsupported("padding_weights is not supported");
  Value y = product_of_flattened(call.input(0), call.integer("in_num_col_dims", 1), call.input(1), 1);
  if (const Value bias = call.optional_input(2)) y = y + flattened(bias);
  return call.choice<bool>("activation_type", {{"", false}, {"relu", true}}) ? relu(y) : y;
}

Value linear_layer(Call& call) {
  return matmul(call.input(0), flipped_if(call.flag("transpose_weight"), call.input(1))) + call.input(2);
}

Value add_product(Call& call) {
  const Value y = matmul(call.input(1), call.input(2)) * call.real("alpha", 1);
  return y + call.input(0) * call.real("beta", 1);
}

Value bilinear_form(Call& call) {
  const Value y = einsum("bi,oij,bj->bo", {call.input(0), call.input(2), call.input(1)});
  return call.optional_input(3) ? y + call.input(3) : y;
}

Value cross_product(Call& call) {
  constexpr std::int64_t kNoAxisGiven = 9;
  const Value a = call.input(0);
  const Value b = call.input(1);
  std::int64_t axis = call.integer("axis", kNoAxisGiven);
  if (axis == kNoAxisGiven) axis = std::ranges::find(a.shape(), Dim(3)) - a.shape().begin();
  return cross(a, b, axis);
}

/// The order of axes that puts those two last.
Ints ending_in(std::int64_t first, std::int64_t second, std::int64_t rank) {
  Ints order = axes_between(0, rank);
  for (const std::int64_t axis : {first, second}) {
    std::erase(order, normalize_axis(axis, rank));
    order.push_back(normalize_axis(axis, rank));
  }
  normalize_axes({first, second}, rank);
  return order;
}

Value diagonal_of(Call& call) {
  const Value x = call.input(0);
  const std::int64_t offset = call.integer("offset", 0);
  return take_diagonals(transpose(x, ending_in(call.integer("axis1", 0), call.integer("axis2", 1), x.rank())),
                        {offset, offset});
}

/// Square matrices with the last axis of `x` on a diagonal.
Value on_diagonal(Value x, std::int64_t offset, double fill) {
  const Dim side = x.dim(-1) + max(Dim(offset), -Dim(offset));
  Shape shape = x.shape();
  shape.back() = side;
  shape.push_back(side);
  return put_diagonals(full(x.graph(), {x.dtype(), shape}, fill), x, {offset, offset});
}

Value embed_diagonal(Call& call) {
  const Value y = on_diagonal(call.input(0), call.integer("offset", 0), 0);
  return transpose(y, inverse_permutation(ending_in(call.integer("dim1", -2), call.integer("dim2", -1), y.rank())));
}

Value to_or_from_diagonal(Call& call) {
  const double fill = call.real("padding_value", 0);
  const Value x = call.input(0);
  return x.rank() == 2 ? diagonal_of(call) : on_diagonal(flattened(x), call.integer("offset", 0), fill);
}

Value triangle_of(Call& call, Triangle kept) {
  return triangle(call.input(0), kept, scalar(call.graph(), DType::kInt64, call.integer("diagonal", 0)));
}

}  // namespace

Operators linear_operators() {
  return {
      {"addmm", add_product},
      {"baddbmm", add_product},
      {"bilinear", bilinear_form},
      {"bmm", plain_product},
      {"cross", cross_product},
      {"det", [](Call& call) { return determinant(call.input(0)); }},
      {"diag", to_or_from_diagonal},
      {"diag_embed", embed_diagonal},
      {"diagonal", diagonal_of},
      {"dot", [](Call& call) { return sum(call.input(0) * call.input(1), {-1}); }},
      {"einsum", [](Call& call) { return einsum(call.text("equation"), call.tensors(0)); }},
      {"fc", fully_connected},
      {"inverse", [](Call& call) { return inverse(call.input(0)); }},
      {"kron", [](Call& call) { return kronecker(call.input(0), call.input(1)); }},
      {"legacy_matmul", scaled_product},
      {"linear_v2", linear_layer},
      {"matmul", transposed_product},
      {"matmul_with_flatten", flattening_product},
      {"mv", plain_product},
      {"trace", [](Call& call) { return sum(diagonal_of(call), {-1}); }},
      {"tril", [](Call& call) { return triangle_of(call, Triangle::kLower); }},
      {"tril_triu",
       [](Call& call) { return triangle_of(call, call.flag("lower") ? Triangle::kLower : Triangle::kUpper); }},
      {"triu", [](Call& call) { return triangle_of(call, Triangle::kUpper); }},
  };
}

}  // namespace kiln::paddle
