// Products of matrices and tensors, and distances.
#include <algorithm>
#include "import/pytorch/operators/operators.h"
#include "ops/norms.h"
#include "ops/products.h"
#include "ops/solving.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// A factor stays in the result's type, so that weights of 16 bits are not widened in the artifact.
Value factor(Call& call, std::string_view name) { return call.tensor_as(name, call.result_type()); }

Value multiplied(Call& call, Value a, Value b) {
  return matmul(a, b, a.dtype() == call.working_type() ? std::nullopt : std::optional(call.working_type()));
}

Value matrix_product(Call& call, std::string_view a, std::string_view b) {
  return multiplied(call, factor(call, a), factor(call, b));
}

/// `beta * self + alpha * product`. A `beta` of zero hides even NaN.
Value accumulated(Call& call, Value product) {
  if (call.has("alpha")) product = product * call.operand("alpha");
  const Value x = call.operand();
  if (!call.has("beta")) return product + x;
  return uniform_value(call.operand("beta")) == 0 ? product : product + x * call.operand("beta");
}

Value plus_bias(Call& call, Value y) { return call.has("bias") ? y + call.operand("bias") : y; }

Value affine(Call& call) {
  const Value weights = factor(call, "weight");
  return plus_bias(call,
                   multiplied(call, factor(call, "self"), weights.rank() == 2 ? transpose(weights, {1, 0}) : weights));
}

Value bilinear(Call& call) {
  return plus_bias(
      call, einsum("...i,oij,...j->...o", {call.operand("input1"), call.operand("weight"), call.operand("input2")}));
}

Value summed_products(Call& call) {
  call.ignore("path");
  Values operands = call.tensors("tensors");
  if (operands.size() == 1) call.lose_track_of_views();
  for (Value& x : operands) x = cast(cast(x, call.result_type()), call.working_type());
  return einsum(call.text("equation"), operands);
}

Value contracted(Value a, Value b, const Ints& own, const Ints& others) {
  if (own.size() != others.size()) fail("cannot contract the axes ", own, " with ", others);
  Einsum spec{letters(0, a.rank()), letters(a.rank(), b.rank())};
  spec.result = spec.left + spec.right;
  for (std::size_t i = 0; i < own.size(); ++i) {
    char& letter = spec.right[normalize_axis(others[i], b.rank())];
    std::erase(spec.result, letter);
    letter = spec.left[normalize_axis(own[i], a.rank())];
    std::erase(spec.result, letter);
  }
  return einsum(to_string(spec), {a, b});
}

Value tensor_product(Call& call) {
  return contracted(call.operand(), call.operand("other"), call.integers("dims_self"), call.integers("dims_other"));
}

Value outer_product(Value a, Value b) { return expand_dims(a, {1}) * b; }

Value cross_product(Call& call) {
  const Value a = call.operand();
  const Value b = call.operand("other");
  const std::int64_t first_of_three = std::ranges::find(a.shape(), Dim(3)) - a.shape().begin();
  const std::int64_t axis = call.integer("dim", call.statement().family == "cross" ? first_of_three : -1);
  return cross(a, b, axis);
}

Value distances(Value a, Value b, double order) {
  return vector_norm(expand_dims(a, {-2}) - expand_dims(b, {-3}), order, {-1});
}

Value distances_between(Call& call) {
  call.ignore("compute_mode");
  return distances(call.operand("x1"), call.operand("x2"), call.real("p", 2));
}

Value distances_within(Call& call) {
  const Value x = call.operand();
  const Shape square{x.dim(0), x.dim(0)};
  const Value above = less(coordinate(call.graph(), square, 0), coordinate(call.graph(), square, 1));
  const Value pairs = slice_axis(compact(flattened(above)), 0, 0, floor_div(x.dim(0) * (x.dim(0) - 1), 2));
  return gather(flattened(distances(x, x, call.real("p", 2))), {pairs});
}

Value paired_distances(Call& call) {
  return vector_norm(call.operand("x1") - call.operand("x2") + call.real("eps", 1e-6), call.real("p", 2), {-1},
                     keep_dims(call));
}

Value cosine_similarity(Call& call) {
  const Shape shape = broadcast_shapes(call.tensor("x1").shape(), call.tensor("x2").shape());
  const Ints axes{call.integer("dim", 1)};
  const auto unit = [&](const char* name) {
    const Value x = broadcast_to(call.operand(name), shape);
    return x / maximum(vector_norm(x, 2, axes, kKeepDims), call.operand("eps", 1e-8));
  };
  return sum(unit("x1") * unit("x2"), axes);
}

/// A mixture of experts: the rows up to each of `offs` take the next matrix. Any rows after those give zeros.
Value grouped_product(Call& call) {
  const Value x = factor(call, "self");
  const Value matrices = factor(call, call.has("weight") ? "weight" : "mat2");
  if (x.rank() != 2 || matrices.rank() != 3) unsupported("it is supported only on rows and a stack of matrices");
  const Value offsets = require_shape(call.tensor("offs"), {matrices.dim(0)}, {"it needs an offset for each matrix"});
  Value y = full(call.graph(), {call.working_type(), {x.dim(0), matrices.dim(2)}}, 0);
  const Shape ends = call.evaluator().extents(offsets);
  for (std::int64_t group = 0; group < std::ssize(ends); ++group) {
    const Dim start = group == 0 ? 0 : ends[group - 1];
    const Dim count = bind(dimension(call.graph(), ends[group] - start), "rows");
    const Value rows = iota(call.graph(), count) + dimension(call.graph(), start);
    y = scatter(y, multiplied(call, gather(x, {rows}), squeeze(slice_axis(matrices, 0, group, 1), {0})), {rows});
  }
  return y;
}

Value kronecker_product(Call& call) { return kronecker(call.operand(), call.operand("other")); }

Value chained_product(Call& call) {
  Value y;
  for (const Value& x : call.tensors("tensors")) y = y ? matmul(y, x) : x;
  return y;
}

Value distance(Call& call) {
  return vector_norm(flattened(call.operand() - call.operand("other")), call.real("p", 2), {0});
}

Value inverted(Call& call) {
  call.ignore("check_errors");
  return inverse(call.operand(call.has("A") ? "A" : "self"));
}

Value solution(Call& call) {
  if (!call.flag("left", true)) unsupported("left = False is not supported");
  const Value matrices = call.operand("A");
  const Value right = call.operand("B");
  expect_rank(matrices, 2);
  const bool has_vectors =
      right.rank() == 1 || right.shape() == Shape(matrices.shape().begin(), matrices.shape().end() - 1);
  return has_vectors ? squeeze(solve(matrices, expand_dims(right, {-1})), {-1}) : solve(matrices, right);
}

}  // namespace

Operators linear_operators() {
  return {
      {"_cdist_forward", distances_between},
      {"_grouped_mm", grouped_product},
      {"_pdist_forward", distances_within},
      {"addbmm", [](Call& call) { return accumulated(call, sum(matrix_product(call, "batch1", "batch2"), {0})); }},
      {"addmm", [](Call& call) { return accumulated(call, matrix_product(call, "mat1", "mat2")); }},
      {"addmv", [](Call& call) { return accumulated(call, matrix_product(call, "mat", "vec")); }},
      {"addr", [](Call& call) { return accumulated(call, outer_product(call.operand("vec1"), call.operand("vec2"))); }},
      {"baddbmm", [](Call& call) { return accumulated(call, matrix_product(call, "batch1", "batch2")); }},
      {"bilinear", bilinear},
      {"bmm", [](Call& call) { return matrix_product(call, "self", "mat2"); }},
      {"cdist", distances_between},
      {"cosine_similarity", cosine_similarity},
      {"cross", cross_product},
      {"dist", distance},
      {"dot", [](Call& call) { return matrix_product(call, "self", "tensor"); }},
      {"einsum", summed_products},
      {"inner", [](Call& call) { return contracted(call.operand(), call.operand("other"), {-1}, {-1}); }},
      {"inverse", inverted},
      {"kron", kronecker_product},
      {"linalg_cross", cross_product},
      {"linalg_det", [](Call& call) { return determinant(call.operand("A")); }},
      {"linalg_inv", inverted},
      {"linalg_inv_ex", inverted},
      {"linalg_matmul", [](Call& call) { return matrix_product(call, "self", "other"); }},
      {"linalg_multi_dot", chained_product},
      {"linalg_solve", solution},
      {"linalg_vecdot",
       [](Call& call) { return sum(call.operand("x") * call.operand("y"), {call.integer("dim", -1)}); }},
      {"linear", affine},
      {"matmul", [](Call& call) { return matrix_product(call, "self", "other"); }},
      {"mm", [](Call& call) { return matrix_product(call, "self", "mat2"); }},
      {"mv", [](Call& call) { return matrix_product(call, "self", "vec"); }},
      {"outer", [](Call& call) { return outer_product(call.operand(), call.operand("vec2")); }},
      {"pairwise_distance", paired_distances},
      {"pdist", distances_within},
      {"tensordot", tensor_product},
      {"transformers.grouped_mm_fallback", grouped_product},
      {"vdot", [](Call& call) { return matrix_product(call, "self", "other"); }},
  };
}

}  // namespace kiln::pytorch
