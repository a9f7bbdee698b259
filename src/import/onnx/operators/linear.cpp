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
  const auto matrix = [&](std::size_t position, std::string_view transposed) {
    const Value x = call.input(position);
    if (x.rank() != 2) fail("expected a matrix, not ", x.shape());
    return call.flag(transposed) ? transpose(x, {1, 0}) : x;
  };
  const Value a = matrix(0, "transA");
  const Value y = scaled(matmul(a, matrix(1, "transB")), call.real("alpha", 1));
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
