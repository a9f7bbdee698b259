// The counts and slices are those of MindSpore's tests.
#include <gmock/gmock.h>

#include <set>

#include "ops/ops.h"
#include "shard/partition.h"
#include "shard/report.h"

namespace kiln::shard {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr Speeds kSpeeds{1e11, 1e10, 1e9, 1e-5};

Value input(Graph& graph, const std::string& name, const Shape& shape) {
  return graph.add_input(name, {DType::kFloat32, shape});
}

/// The slices of the result under each strategy that uses all of eight devices, or one.
std::set<Ints> strategies_for(const Shape& a, const std::optional<Shape>& b = {}) {
  Graph graph;
  const Value x = input(graph, "a", a);
  const Rule rule = rule_of((b ? x + input(graph, "b", *b) : ops::exp(x)).node());
  std::set<Ints> all;
  for (const Mesh& mesh : meshes_of(8)) {
    for (const Split& strategy : strategies_of(rule, mesh)) {
      const std::int64_t used = mesh.parts(axes_used(strategy));
      if (used == 1 || used == 8) all.insert(mesh.slices(rule.layout(0, strategy)));
    }
  }
  return all;
}

TEST(ShardingRules, GiveTheStrategiesOfElementwiseOps) {
  const std::set<Ints> five{{1, 1}, {1, 8}, {2, 4}, {4, 2}, {8, 1}};
  EXPECT_EQ(strategies_for({64, 32}), five);
  EXPECT_EQ(strategies_for({64, 32}, Shape{64, 32}), five);
  EXPECT_EQ(strategies_for({32}, Shape{64, 32}), five);
  EXPECT_EQ(strategies_for({64, 32}, Shape{32}), five);
  EXPECT_EQ(strategies_for({64, 1}, Shape{1, 32}), five);
  EXPECT_EQ(strategies_for({64, 8, 1}, Shape{1, 8, 32}).size(), 11);
}

TEST(ShardingRules, CutSizesThatDoNotDivideIntoPartsThatDifferByOne) {
  const Factor factor{10};
  std::vector<Range> parts;
  for (int i = 0; i < 4; ++i) parts.push_back(factor.part(i, 4));
  EXPECT_THAT(parts, ElementsAre(Range{0, 2}, Range{2, 5}, Range{5, 7}, Range{7, 10}));
}

/// Of the first input and the output, which have those slices. Each rank has only its part, and sends nothing.
std::vector<Shape> slices_in_and_out(const Graph& graph, std::int64_t devices, const Ints& in, const Ints& out) {
  const Plan plan =
      find_plan(graph, {.devices = devices, .annotations = {{"x", in}, {"y", out}}, .parts = {"x", "y"}}, kSpeeds);
  EXPECT_THAT(report_on(plan, kSpeeds).collectives, IsEmpty());
  const Graph share = partition(plan, devices - 1);
  return {share.inputs()[0].value.shape(), share.outputs()[0].value.shape()};
}

TEST(ShardingRules, SliceAPrelu) {
  Graph graph;
  const Value x = input(graph, "x", {64, 4, 8, 16});
  const Value slope = ops::reshape(input(graph, "slope", {4}), {4, 1, 1});
  graph.add_output("y", ops::where(ops::less(x, ops::scalar_like(x, 0)), x * slope, x));
  EXPECT_THAT(slices_in_and_out(graph, 1024, {2, 1, 8, 16}, {2, 1, 8, 16}),
              ElementsAre(Shape{32, 4, 1, 1}, Shape{32, 4, 1, 1}));
}

TEST(ShardingRules, SliceATransposeWithNoCommunication) {
  Graph graph;
  graph.add_output("y", ops::transpose(input(graph, "x", {128, 64}), {1, 0}));
  EXPECT_THAT(slices_in_and_out(graph, 32, {4, 8}, {8, 4}), ElementsAre(Shape{32, 8}, Shape{8, 32}));
}

TEST(ShardingRules, SliceAnIdentityIntoSingleElements) {
  Graph graph;
  graph.add_output("y", input(graph, "x", {2, 4, 8, 16}));
  EXPECT_THAT(slices_in_and_out(graph, 1024, {2, 4, 8, 16}, {2, 4, 8, 16}),
              ElementsAre(Shape{1, 1, 1, 1}, Shape{1, 1, 1, 1}));
}

}  // namespace
}  // namespace kiln::shard
