// The harness must be able to fail, and the generator must reach everything.
#include "support/differential.h"

#include "ir/verifier.h"
#include "ops/registry.h"
#include "support/conditioning.h"
#include "support/interpreting.h"
#include "support/random_graph.h"

namespace kiln {
namespace {

bool passes(const std::string& actual, const std::string& expected) {
  const Tensors tensors = parse_tensors({actual, expected});
  return is_right(tensors[0], tensors[1]);
}

TEST(Measure, FloatsAreJudgedAgainstTheLargestMagnitude) {
  EXPECT_TRUE(passes("float32[2] [100, 0.009]", "float32[2] [100, 0]"));
  EXPECT_FALSE(passes("float32[2] [100, 0.011]", "float32[2] [100, 0]"));
  EXPECT_TRUE(passes("float16[2] [100, 0.9]", "float16[2] [100, 0]"));
  EXPECT_FALSE(passes("float32[2] [-1e38, 1]", "float32[2] [-1e38, 2]"));
}

TEST(Measure, AllElseIsExact) {
  EXPECT_FALSE(passes("int64[] [9007199254740993]", "int64[] [9007199254740992]"));
  EXPECT_FALSE(passes("float32[1] [1]", "float32[] [1]"));
  EXPECT_FALSE(passes("float32[] [nan]", "float32[] [1]"));
  EXPECT_FALSE(passes("float32[] [1]", "float32[] [nan]"));
  EXPECT_FALSE(passes("float32[] [-inf]", "float32[] [inf]"));
  EXPECT_TRUE(passes("float32[2] [-nan, inf]", "float32[2] [nan, inf]"));
}

TEST(Conditioning, ACloseCallHasNoRightAnswer) {
  const Graph graph = ops::parse("graph(%x: float32[]) { %0 = exp(%x) %1 = floor(%0) return y = %1 }");
  EXPECT_TRUE(is_well_conditioned(graph, parse_tensors({"float32[] [1]"})));
  EXPECT_FALSE(is_well_conditioned(graph, parse_tensors({"float32[] [0.6931472]"})));
}

TEST(RandomGraphs, AreValidAndReachEveryTypeAndOp) {
  std::set<std::string> seen;
  for (std::uint64_t seed = 0; seed < 600; ++seed) {
    const Graph graph = random_graph(seed).graph;
    verify(graph);
    for (const Node* node : graph.nodes()) {
      seen.emplace(node->op->name);
      for (const Type& type : node->types) seen.insert(to_string(type.dtype));
    }
  }
  for (int dtype = 0; dtype < kArithmeticDTypeCount; ++dtype)
    EXPECT_TRUE(seen.contains(to_string(static_cast<DType>(dtype)))) << dtype;
  seen.emplace("correlate");  // only a gradient makes it
  using namespace ops;
  for (const auto family : {source_ops, map_ops, view_ops, joining_ops, reduction_ops, indexing_ops, linear_ops,
                            windowed_ops, normalization_ops, activation_ops}) {
    for (const Op* op : family()) EXPECT_TRUE(seen.contains(std::string(op->name))) << op->name;
  }
}

}  // namespace
}  // namespace kiln
