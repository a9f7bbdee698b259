// Operators that call functions: once, or as control flow of version 2.
#include "import/tensorflow/invocation.h"
#include "import/tensorflow/translator.h"

namespace kiln::tensorflow {
namespace {

Operands call_once(Invocation& call) {
  call.ignore({"config", "config_proto", "executor_type"});
  return call.translator().call(call.draft(), call.text("f"), call.operands());
}

Operands call_one_of(Invocation& call, Value selector, const std::vector<std::string>& functions) {
  return call.translator().branch(call.draft(), selector, functions.size(), [&](Draft& region, std::size_t side) {
    return call.translator().call(region, functions[side], call.operands(1));
  });
}

Operands if_then_else(Invocation& call) {
  return call_one_of(call, truth_of(call.tensor(0)), {call.text("else_branch"), call.text("then_branch")});
}

Operands numbered_case(Invocation& call) { return call_one_of(call, call.tensor(0), call.texts("branches")); }

Operands while_true(Invocation& call) {
  call.ignore("parallel_iterations");
  const auto function = [&](const char* attribute) -> Subroutine {
    return [&call, name = call.text(attribute)](Draft& region, const Operands& arguments) {
      return call.translator().call(region, name, arguments);
    };
  };
  return call.translator().loop(call.draft(), call.operands(), function("cond"), function("body"));
}

}  // namespace

StructuralOperators function_operators() {
  return {
      {"PartitionedCall", call_once}, {"StatefulPartitionedCall", call_once},
      {"If", if_then_else},           {"StatelessIf", if_then_else},
      {"Case", numbered_case},        {"StatelessCase", numbered_case},
      {"While", while_true},          {"StatelessWhile", while_true},
  };
}

}  // namespace kiln::tensorflow
