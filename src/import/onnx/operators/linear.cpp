// Products of matrices and tensors.
#include "import/onnx/operators/operators.h"
#include "ops/recurrence.h"
#include "ops/solving.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value scaled(Value x, double factor) {
  if (factor == 1) return x;
  return is_float(x.dtype()) ? x * factor : cast(cast(x, DType::kFloat64) * factor, x.dtype());
}

Value gemm(Call& call) {
  const auto operand = [&](std::size_t position, std::string_view transposed, bool any_rank) {
    const Value x = call.input(position);
    if (x.rank() != 2 && !any_rank) fail("expected a matrix, not ", x.shape());
    return call.flag(transposed) && x.rank() > 1 ? move_axis(x, -1, -2) : x;
  };
  const Value a = operand(0, "transA", call.opset() >= 29);
  const Value y = scaled(matmul(a, operand(1, "transB", false)), call.real("alpha", 1));
  const Value c = call.optional_input(2);
  const double beta = call.real("beta", 1);
  if (call.opset() < 7) call.ignore("broadcast");
  return c && beta != 0 ? y + broadcast_to(scaled(c, beta), y.shape()) : y;
}

/// One dense product for each group that is chosen, with the rows that chose it.
Value grouped_matmul(Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  const Value choices = call.input(2);
  if (x.rank() != 2 || weights.rank() != 3 || choices.rank() != 2) {
    fail("cannot multiply ", x.shape(), " by the groups ", choices.shape(), " of ", weights.shape());
  }
  require(call.graph(), x.dim(0) - choices.dim(0), {"the rows of ", x.shape(), " and ", choices.shape(), " differ"});
  const bool transposed = call.flag("transB");
  const Dim& width = weights.dim(transposed ? 1 : 2);
  const Value bias = call.optional_input(3);
  const Value groups = reshape(cast(choices, DType::kInt64), {product(choices.shape())});
  const auto step = [&](const Capture& outer, const Values& group, const Values& table) {
    const Value slots = compact(equal(outer(groups), group[0]));
    const Value rows = gather(outer(x), {slots / dimension(slots.graph(), choices.dim(1))});
    Value y = contract(rows, gather(outer(weights), group), {"mk", transposed ? "nk" : "kn", "mn"});
    if (bias) y = y + gather(outer(bias), group);
    return Values{scatter(table[0], y, {slots})};
  };
  const Value empty = full(call.graph(), {x.dtype(), {groups.dim(0), width}}, 0);
  return reshape(recur({{unique(groups)[0]}, {empty}}, step)[0], {choices.dim(0), choices.dim(1), width});
}

}  // namespace

Operators linear_operators() {
  return {
      {"Det", [](Call& call) { return cast(determinant(widened(call.input(0))), call.input(0).dtype()); }},
      {"Einsum", [](Call& call) { return einsum(call.text("equation"), call.inputs()); }},
      {"Gemm", gemm},
      {"GroupedMatMul", grouped_matmul},
      {"MatMul", [](Call& call) { return matmul(call.input(0), call.input(1)); }},
  };
}

}  // namespace kiln::onnx
