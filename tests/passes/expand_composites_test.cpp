#include "passes/expand_composites.h"

#include "ops/activations.h"
#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(ExpandComposites, GivesTheBodyTheOriginsOfTheComposite) {
  EXPECT_TRUE(rewrites(expand_composites, R"(graph(%x: float32[n]) {
    %y = relu(%x) from "act"
    return y = %y into %x })",
                       R"(graph(%x: float32[n]) {
    %zero = constant {value = float32[] [0.0]} from "act"
    %zeros = broadcast(%zero) {shape = [n]} from "act"
    %y = max(%x, %zeros) from "act"
    return y = %y into %x })"));
}

TEST(ExpandComposites, GoesIntoRegions) {
  EXPECT_TRUE(rewrites(expand_composites, R"(graph(%c: bool[], %x: float32[2, 2]) {
    %y: float32[2, 2] = if(%c, %x) {
      then = graph(%0: float32[2, 2]) { %1 = matmul(%0, %0) return %1 },
      else = graph(%0: float32[2, 2]) { return %0 }}
    return y = %y })",
                       R"(graph(%c: bool[], %x: float32[2, 2]) {
    %y: float32[2, 2] = if(%c, %x) {
      then = graph(%0: float32[2, 2]) { %1 = contract(%0, %0) {spec = "ab,bc->ac"} return %1 },
      else = graph(%0: float32[2, 2]) { return %0 }}
    return y = %y })"));
}

TEST(ExpandComposites, PutsTheChecksOfABodyBeforeWhatTheyGuard) {
  EXPECT_TRUE(rewrites(expand_composites, R"(graph(%a: float32[n], %b: float32[3]) {
    %y = matmul(%a, %b)
    return y = %y })",
                       R"(graph(%a: float32[n], %b: float32[3]) {
    check {zero = n - 3, message = "cannot contract [{}] with [3]", values = [n]}
    %known = slice(%a) {starts = [0], steps = [1], shape = [3]}
    %y = contract(%known, %b) {spec = "b,b->"}
    return y = %y })"));
}

TEST(ExpandComposites, ExpandsCompositesInsideBodies) {
  static const Op kTwice{.name = "twice", .arity = 1, .body = [](const Values& operands, const Attributes&) {
                           return Values{ops::sigmoid(ops::sigmoid(operands[0]))};
                         }};
  Graph graph;
  graph.add_output("y", graph.add(kTwice, {graph.add_input("x", {DType::kFloat32, {3}})}).result());
  const Graph expanded = expand_composites(graph);
  EXPECT_TRUE(on_activations(expanded, Primitive::kNone).empty());
  EXPECT_TRUE(equivalent(graph, expanded));
}

}  // namespace
}  // namespace kiln::passes
