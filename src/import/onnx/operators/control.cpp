// Operators that pass values on, or choose between them.
#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

Values branch(Call& call) {
  const bool condition = static_integer(call, call.input(0), "condition") != 0;
  call.ignore(condition ? "else_branch" : "then_branch");
  return call.inline_graph(condition ? "then_branch" : "else_branch");
}

}  // namespace

Operators control_operators() {
  return {
      {"Identity", [](Call& call) { return call.input(0); }},
      {"If", branch},
  };
}

}  // namespace kiln::onnx
