#include "passes/defer_softmax.h"

#include <limits>

#include "ops/linear.h"
#include "ops/map.h"
#include "ops/normalization.h"
#include "ops/sources.h"
#include "passes/expect.h"
#include "passes/optimize.h"

namespace kiln::passes {
namespace {

constexpr double kRounding = 1e-6;

/// `use` gets the softmax of some scores, and values for it to weigh.
Graph attention(const std::function<void(Graph&, Value scores, Value values)>& use) {
  Graph graph;
  const Value scores = graph.add_input("scores", {DType::kFloat32, {2, 3, Dim::symbol("length")}});
  use(graph, scores, graph.add_input("values", {DType::kFloat32, {2, Dim::symbol("length"), 4}}));
  return graph;
}

/// Whether the product is scaled afterwards.
bool is_deferred(const Graph& graph) {
  const Graph result = optimize(graph);
  EXPECT_TRUE(equivalent(graph, result, kRounding));
  return !result.outputs()[0].value->is(Primitive::kContract);
}

TEST(DeferSoftmax, DividesTheProductInsteadOfTheShares) {
  EXPECT_TRUE(is_deferred(attention([](Graph& graph, Value scores, Value values) {
    graph.add_output("y", ops::matmul(ops::softmax(scores, {-1}), values));
  })));
}

TEST(DeferSoftmax, KeepsTheZerosOfARowThatIsAllMasked) {
  EXPECT_TRUE(is_deferred(attention([](Graph& graph, Value scores, Value values) {
    const Value never = ops::scalar_like(scores, -std::numeric_limits<double>::infinity());
    const Value shares = ops::softmax(ops::where(ops::less(scores, ops::scalar_like(scores, 1)), never, scores), {-1});
    graph.add_output("y",
                     ops::matmul(ops::where(ops::equal(shares, shares), shares, ops::scalar_like(shares, 0)), values));
  })));
}

TEST(DeferSoftmax, LeavesSharesThatAreAlsoAnOutput) {
  EXPECT_FALSE(is_deferred(attention([](Graph& graph, Value scores, Value values) {
    const Value shares = ops::softmax(scores, {-1});
    graph.add_output("y", ops::matmul(shares, values));
    graph.add_output("shares", shares);
  })));
}

TEST(DeferSoftmax, LeavesASoftmaxAlongAnotherAxis) {
  EXPECT_FALSE(is_deferred(attention([](Graph& graph, Value scores, Value values) {
    graph.add_output("y", ops::matmul(ops::softmax(scores, {1}), values));
  })));
}

}  // namespace
}  // namespace kiln::passes
