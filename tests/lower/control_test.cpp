#include "ops/registry.h"
#include "support/interpreting.h"
#include "support/lowering.h"

namespace kiln {
namespace {

TEST(ControlFlow, TheBranchesOfAnIfMayDifferInSize) {
  const Graph graph = ops::parse(R"(graph(%flag: bool[], %x: float32[n]) {
    %y: float32[size], %z: float32[n] = if(%flag, %x) {defines = [size],
      then = graph(%x: float32[n]) {
        %shares = softmax(%x) {axes = [0]}
        %twice = concat(%shares, %x) {axis = 0}
        return %twice, %x
      },
      else = graph(%x: float32[n]) {
        check {zero = n - 2, message = "expected 2 elements, not {}", values = [n]}
        %negated = neg(%x)
        return %negated, %negated
      }}
    %magnitudes = abs(%y)
    return magnitudes = %magnitudes, z = %z
  })");
  EXPECT_TRUE(matches_interpreter_on(graph, {parse_tensors({"bool[] [1]", "float32[3] [1, -2, 3]"}),
                                             parse_tensors({"bool[] [0]", "float32[2] [1, -2]"}),
                                             parse_tensors({"bool[] [0]", "float32[3] [1, -2, 3]"})}));
}

TEST(ControlFlow, ABadConstantIndexFailsOnlyIfItsBranchIsTaken) {
  const Graph graph = ops::parse(R"(graph(%flag: bool[], %x: float32[2]) {
    %y: float32[2] = if(%flag, %x) {defines = [],
      then = graph(%x: float32[2]) {
        %table = constant {value = float32[3] [1, 2, 3]}
        %at = constant {value = int64[2] [0, 7]}
        %picked = gather(%table, %at)
        return %picked
      },
      else = graph(%x: float32[2]) { return %x }}
    return y = %y
  })");
  EXPECT_TRUE(matches_interpreter_on(
      graph, {parse_tensors({"bool[] [0]", "float32[2] [1, 2]"}), parse_tensors({"bool[] [1]", "float32[2] [1, 2]"})}));
}

TEST(ControlFlow, AWhileUpdatesWhatItCarriesAndLeavesItsOperandsAlone) {
  const Graph graph = ops::parse(R"(graph(%table: float32[5, 2], %a: float32[2], %b: float32[2], %steps: int64[]) {
    %zero = constant {value = int64[] [0]}
    %start = less(%zero, %steps)
    %i, %filled, %last, %next = while(%start, %zero, %table, %a, %b, %steps) {defines = [],
      body = graph(%i: int64[], %table: float32[5, 2], %a: float32[2], %b: float32[2], %steps: int64[]) {
        %filled = scatter(%table, %a, %i) from "fill"
        %sum = add(%a, %b)
        %one = constant {value = int64[] [1]}
        %j = add(%i, %one)
        %again = less(%j, %steps)
        return %again, %j, %filled, %b, %sum
      }}
    %change = sub(%filled, %table)
    return change = %change, last = %last, a = %a
  })");
  std::vector<Tensors> calls;
  for (const Tensor& steps : parse_tensors({"int64[] [0]", "int64[] [4]", "int64[] [6]"})) {
    calls.emplace_back(random_inputs(graph)).back() = steps;
  }
  EXPECT_TRUE(matches_interpreter_on(graph, calls));
}

TEST(ControlFlow, SizesAndIndicesFromDataAreChecked) {
  const Graph graph = ops::parse(R"(graph(%table: float32[4], %at: int64[n], %size: int64[]) {
    bind(%size) {defines = [m]} from "size"
    %picked = gather(%table, %at) from "pick"
    %y = broadcast(%picked) {shape = [m, n]}
    return y = %y
  })");
  const auto call = [](const std::string& at, const std::string& size) {
    return parse_tensors({"float32[4] [1, 2, 3, 4]", at, size});
  };
  EXPECT_TRUE(matches_interpreter_on(
      graph, {call("int64[3] [3, -4, 0]", "int64[] [2]"), call("int64[3] [0, 4, 0]", "int64[] [2]"),
              call("int64[1] [-5]", "int64[] [2]"), call("int64[1] [0]", "int64[] [-1]")}));
}

}  // namespace
}  // namespace kiln
