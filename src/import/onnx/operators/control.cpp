// Operators that pass values on, or choose between them.
#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

Values dropout(Call& call) {
  const Value x = call.input(0);
  call.ignore("seed");
  call.ignore("is_test");
  call.optional_argument("ratio", 1, 12);
  const Value training = call.optional_input(2);
  if (training && static_integer(call, training, "training mode") != 0) unsupported("training mode is not supported");
  return {x, ops::full(call.graph(), {call.opset() < 10 ? x.dtype() : DType::kBool, x.shape()}, 1)};
}

Values branch(Call& call) {
  const bool condition = static_integer(call, call.input(0), "condition") != 0;
  call.ignore(condition ? "else_branch" : "then_branch");
  return call.inline_graph(condition ? "then_branch" : "else_branch");
}

}  // namespace

Operators control_operators() {
  return {
      {"Dropout", dropout},
      {"Identity", [](Call& call) { return call.input(0); }},
      {"If", branch},
  };
}

}  // namespace kiln::onnx
