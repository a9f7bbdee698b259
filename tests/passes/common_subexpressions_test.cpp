#include "passes/common_subexpressions.h"

#include "ops/sources.h"
#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(CommonSubexpressions, MergesEqualChainsAndTheirOrigins) {
  EXPECT_TRUE(rewrites(merge_common_subexpressions, R"(graph(%x: float32[2]) {
    %c = constant {value = float32[2] [1.0, 2.0]}
    %a = add(%x, %c) from "a"
    %d = constant {value = float32[2] [1.0, 2.0]}
    %b = add(%x, %d) from "b"
    return a = %a, b = %b })",
                       R"(graph(%x: float32[2]) {
    %c = constant {value = float32[2] [1.0, 2.0]}
    %a = add(%x, %c) from "a", "b"
    return a = %a, b = %a })"));
}

TEST(CommonSubexpressions, TellsApartInputsOperandsAttributesAndBits) {
  EXPECT_TRUE(leaves(merge_common_subexpressions, R"(graph(%x: float32[2, 2], %y: float32[2, 2]) {
    %a = sub(%x, %y)
    %b = sub(%y, %x)
    %c = reduce(%x) {combiner = "add", axes = [0]}
    %d = reduce(%x) {combiner = "add", axes = [1]}
    %e = constant {value = float32[] [0.0]}
    %f = constant {value = float32[] [-0.0]}
    %g = constant {value = int32[] [0]}
    %h = constant {value = float32[1] [0.0]}
    return a = %a, b = %b, c = %c, d = %d, e = %e, f = %f, g = %g, h = %h })"));
}

TEST(CommonSubexpressions, KeepsEachDefinitionOfASymbol) {
  EXPECT_TRUE(leaves(merge_common_subexpressions, R"(graph(%mask: bool[4]) {
    %a = compact(%mask) {defines = [i]}
    %b = compact(%mask) {defines = [j]}
    return a = %a, b = %b })"));
}

TEST(CommonSubexpressions, KeepsEachDrawOfRandomNumbers) {
  EXPECT_TRUE(leaves(merge_common_subexpressions, R"(graph() {
    %a = entropy {routine = "entropy"}
    %b = entropy {routine = "entropy"}
    return a = %a, b = %b })"));
}

TEST(CommonSubexpressions, GoesIntoALoop) {
  EXPECT_TRUE(rewrites(merge_common_subexpressions, R"(graph(%c: bool[], %x: float32[]) {
    %y = while(%c, %x) {body = graph(%0: float32[]) {
      %1 = exp(%0)
      %2 = exp(%0)
      %3 = less(%1, %2)
      return %3, %2 }}
    return y = %y })",
                       R"(graph(%c: bool[], %x: float32[]) {
    %y = while(%c, %x) {body = graph(%0: float32[]) {
      %1 = exp(%0)
      %2 = less(%1, %1)
      return %2, %1 }}
    return y = %y })"));
}

TEST(CommonSubexpressions, MergesLargeConstantsByIdentityUnread) {
  const Tensor weight = unreadable_tensor({64, 64});
  Graph graph;
  graph.add_output("weight", ops::constant(graph, weight));
  graph.add_output("same", ops::constant(graph, weight));
  graph.add_output("other", ops::constant(graph, unreadable_tensor({64, 64})));
  graph.add_output("flat", ops::constant(graph, weight.reshaped({4096})));
  const Graph merged = merge_common_subexpressions(graph);
  EXPECT_EQ(merged.nodes().size(), 3);
  EXPECT_EQ(merged.outputs()[0].value, merged.outputs()[1].value);
}

}  // namespace
}  // namespace kiln::passes
