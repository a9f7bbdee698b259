// Products of matrices and tensors.
#include "import/onnx/operators/operators.h"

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

}  // namespace

Operators linear_operators() {
  return {
      {"Einsum", [](Call& call) { return einsum(call.text("equation"), call.inputs()); }},
      {"Gemm", gemm},
      {"MatMul", [](Call& call) { return matmul(call.input(0), call.input(1)); }},
  };
}

}  // namespace kiln::onnx
