#include "ops/ops.h"
#include "support/interpreting.h"
#include "support/testing.h"

namespace kiln {
namespace {

void expect_near(const std::string& tensor, const std::vector<double>& expected) {
  const Tensor actual = parse_tensors({tensor})[0];
  ASSERT_EQ(actual.size(), expected.size());
  for (std::size_t i = 0; i < expected.size(); ++i) EXPECT_NEAR(actual.float_at(i), expected[i], 1e-3) << tensor;
}

std::string sliding(int stride, int dilation, int before, int after) {
  return cat("strides = [", stride, "], dilations = [", dilation, "], before = [", before, "], after = [", after, "]}");
}

TEST(Composites, Activations) {
  expect_near(applied("sigmoid(%a)", {"float32[4] [-200, 0, 1, 200]"}), {0, 0.5, 0.731, 1});
  expect_near(applied("gelu(%a)", {"float16[3] [-1, 0, 1]"}), {-0.1587, 0, 0.8413});
}

TEST(Composites, SoftmaxSumsToOneWithoutOverflow) {
  expect_near(applied("softmax(%a) {axes = [-1]}", {"float32[2, 2] [1000, 1001, 0, -inf]"}), {0.269, 0.731, 1, 0});
  EXPECT_EQ(applied("softmax(%a) {axes = [1, 2]}", {"float32[2, 2, 4] [3]"}), "float32[2, 2, 4] [0.125]");
}

TEST(Composites, StandardizeSurvivesALargeMean) {
  expect_near(applied("standardize(%a) {axes = [0], epsilon = 1e-5}", {"float32[4] [80000, 80001, 80002, 80003]"}),
              {-1.342, -0.447, 0.447, 1.342});
}

TEST(Composites, BatchNormRunsAlongTheChannels) {
  EXPECT_EQ(applied("batch_norm(%a, %b, %c, %d, %e) {epsilon = 1.0}",
                    {"float32[1, 2, 2] [1, 3, 5, 9]", "float32[2] [2, 4]", "float32[2] [10, 20]", "float32[2] [1, 5]",
                     "float32[2] [3, 15]"}),
            "float32[1, 2, 2] [10.0, 12.0, 20.0, 24.0]");
}

TEST(Composites, AMeanOfManyHalvesDoesNotOverflow) {
  Graph graph;
  EXPECT_EQ(to_string(evaluate(ops::mean(ops::full(graph, {DType::kFloat16, {70000}}, 3), {0}))), "float16[] [3.0]");
}

TEST(Composites, Convolves) {
  const std::string x = "int32[1, 2, 4] [1, 2, 3, 4, 10, 20, 30, 40]";
  EXPECT_EQ(applied("conv(%a, %b) {groups = 1, " + sliding(2, 1, 1, 1), {x, "int32[1, 2, 2] [1, 2, 3, 4]"}),
            "int32[1, 1, 3] [42, 188, 124]");
  EXPECT_EQ(applied("conv(%a, %b) {groups = 2, " + sliding(1, 2, 0, 0), {x, "int32[4, 1, 2] [1, 0, 0, 1, 1, 1, 2, 0]"}),
            "int32[1, 4, 2] [1, 2, 3, 4, 40, 60, 20, 40]");
  EXPECT_EQ(applied("conv(%a, %b) {groups = 1, strides = [1, 1], dilations = [1, 1], before = [0, 0], after = [0, 0]}",
                    {"int32[1, 1, 2, 3] [1, 2, 3, 4, 5, 6]", "int32[1, 1, 2, 2] [1000, 100, 10, 1]"}),
            "int32[1, 1, 1, 2] [1245, 2356]");
}

TEST(Composites, PaddingTakesNoPartInAMaxPool) {
  EXPECT_EQ(
      applied("max_pool(%a) {sizes = [2], ceil_mode = 0, " + sliding(2, 1, 1, 1), {"int8[1, 1, 4] [-4, -3, -2, -1]"}),
      "int8[1, 1, 3] [-4, -2, -1]");
}

TEST(Composites, AnAveragePoolCountsPaddingIfAskedButNeverTheOverhang) {
  const auto pooled = [](int count_padding) {
    return applied(
        cat("average_pool(%a) {sizes = [3], ceil_mode = 1, count_padding = ", count_padding, ", ", sliding(2, 1, 1, 1)),
        {"float32[1, 1, 4] [3, 6, 9, 12]"});
  };
  EXPECT_EQ(pooled(0), "float32[1, 1, 3] [4.5, 9.0, 12.0]");
  EXPECT_EQ(pooled(1), "float32[1, 1, 3] [3.0, 9.0, 6.0]");
}

TEST(Composites, AWindowThatStartsInThePaddingIsDropped) {
  EXPECT_EQ(applied("average_pool(%a) {sizes = [2], ceil_mode = 1, count_padding = 0, " + sliding(2, 1, 1, 1),
                    {"float32[1, 1, 17] [1]"}),
            "float32[1, 1, 9] [1.0]");
}

TEST(Composites, WithCeilModeTheOnlyWindowMayOverhang) {
  EXPECT_EQ(applied("max_pool(%a) {sizes = [3], ceil_mode = 1, " + sliding(2, 1, 0, 0), {"int8[1, 1, 2] [-2, -1]"}),
            "int8[1, 1, 1] [-1]");
}

TEST(Composites, SamePaddingLeavesAWindowForEachStride) {
  Graph graph;
  const Value x = graph.add_input("x", {DType::kFloat32, {1, 1, 8, 7}});
  ops::Sliding same{{2, 2}, {1, 1}};
  ops::pad_same(same, x, {3, 3});
  EXPECT_EQ(cat(same.before, same.after), "[0, 1][1, 1]");
  ops::pad_same(same, x, {3, 3}, true);
  EXPECT_EQ(cat(same.before, same.after), "[1, 1][0, 1]");
}

TEST(Composites, TakePutsTheIndicesInPlaceOfTheAxis) {
  Graph graph;
  const Value table = graph.add_input("table", {DType::kInt8, {2, 3}});
  graph.add_output("y", ops::take(table, graph.add_input("i", {DType::kInt32, {1, 2}}), -1));
  EXPECT_EQ(interpreted(graph, {"int8[2, 3] [1, 2, 3, 4, 5, 6]", "int32[1, 2] [-1, 0]"}), "int8[2, 1, 2] [3, 1, 6, 4]");
}

TEST(Composites, ASequenceHoldsTensorsOfDifferentShapes) {
  Graph graph;
  ops::Sequence sequence = ops::empty_sequence(graph, DType::kInt8, 2);
  for (const Tensor& element : parse_tensors({"int8[1, 2] [1, 2]", "int8[0, 5] []", "int8[3, 1] [3, 4, 5]"})) {
    sequence = ops::append(sequence, ops::constant(graph, element));
  }
  graph.add_output("y", ops::at(sequence, graph.add_input("position", {DType::kInt64, {}})));
  EXPECT_EQ(interpreted(graph, {"int64[] [0]"}), "int8[1, 2] [1, 2]");
  EXPECT_EQ(interpreted(graph, {"int64[] [1]"}), "int8[0, 5] []");
  EXPECT_EQ(interpreted(graph, {"int64[] [-1]"}), "int8[3, 1] [3, 4, 5]");
  EXPECT_TRUE(refused([&] { interpreted(graph, {"int64[] [3]"}); }, "the index 3 is out of range for an axis of 3"));
}

}  // namespace
}  // namespace kiln
