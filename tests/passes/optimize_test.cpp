#include "passes/optimize.h"

#include "ir/printer.h"
#include "ir/verifier.h"
#include "ops/ops.h"
#include "ops/registry.h"
#include "passes/dead_code.h"
#include "passes/expect.h"

namespace kiln::passes {
namespace {

constexpr DType kFloat = DType::kFloat32;
constexpr double kRounding = 1e-4;

/// Builds the layers of a convolutional network with seeded weights.
class Network {
 public:
  explicit Network(const Dim& batch) : input(graph.add_input("x", {kFloat, {batch, 3, 9, 10}})) {}

  Value weight(const Ints& shape) { return ops::constant(graph, seeded_tensor(kFloat, shape, ++seed_)); }

  Value conv(Value x, std::int64_t outputs, std::int64_t size, std::int64_t stride = 1, std::int64_t groups = 1) {
    const Value weights = weight({outputs, x.dim(1).value() / groups, size, size});
    return ops::conv(x, weights, sliding(size, stride), groups);
  }

  Value biased(Value x) { return x + ops::per_channel(weight({x.dim(1).value()}), x); }

  Value norm(Value x) {
    const Ints shape{x.dim(1).value()};
    return ops::batch_norm(x, weight(shape), weight(shape), weight(shape), ops::abs(weight(shape)) + 9, 1e-5);
  }

  static ops::Sliding sliding(std::int64_t size, std::int64_t stride) {
    return {{stride, stride}, {1, 1}, Shape(2, size / 2), Shape(2, size / 2)};
  }

  /// Ends the network with a classifier, and checks that all before it has become channels last.
  Graph expect_channels_last(Value x) {
    const Value features = ops::reshape(ops::mean(x, {2, 3}, ops::kKeepDims), {x.dim(0), x.dim(1)});
    graph.add_output("y", ops::matmul(features, weight({x.dim(1).value(), 5})));
    Graph result = optimize(graph);
    EXPECT_TRUE(equivalent(graph, result, kRounding));
    EXPECT_EQ(to_string(result), to_string(remove_dead_code(result)));
    // The one transpose left is of the image.
    const std::vector<const Node*> transposes = on_activations(result, Primitive::kTranspose);
    EXPECT_EQ(transposes.size(), 1) << to_string(result);
    EXPECT_EQ(transposes.at(0)->result().dim(-1), 3);
    for (const Node* map : on_activations(result, Primitive::kMap)) {
      // Channels come in multiples of four, and no height or width does.
      EXPECT_EQ(map->result().dim(-1).value() % 4, 0) << to_string(result);
    }
    return result;
  }

  Graph graph;
  Value input;

 private:
  unsigned seed_ = 0;
};

class Networks : public testing::TestWithParam<bool> {
 protected:
  Network net{GetParam() ? Dim::symbol("batch") : Dim(1)};
};

TEST_P(Networks, ResidualBlocksAreChannelsLastWithTheirNormsFolded) {
  Value x = ops::relu(net.norm(net.conv(net.input, 4, 3)));
  x = ops::max_pool(x, {{3, 3}, Network::sliding(3, 2)});
  x = ops::relu(x + net.norm(net.biased(net.conv(x, 4, 3))));
  const Value shortcut = net.norm(net.conv(x, 8, 1, 2));
  x = ops::relu(net.norm(net.conv(x, 8, 3, 2)) + shortcut);
  const Graph result = net.expect_channels_last(x);
  // A bias for each of four convolutions, three activations, two sums, and the division of the mean.
  EXPECT_EQ(on_activations(result, Primitive::kMap).size(), 10) << to_string(result);
}

TEST_P(Networks, DepthwiseBlocksWithSqueezeAndExciteAreChannelsLast) {
  const auto swish = [](Value x) { return x * ops::sigmoid(x); };
  const Value stem = swish(net.biased(net.conv(net.input, 4, 3, 2)));
  Value x = swish(net.norm(net.conv(stem, 8, 1)));
  x = ops::relu(net.conv(x, 8, 3, 1, 8));
  x = swish(net.norm(net.conv(x, 8, 3, 1, 8)));
  const Value squeezed = swish(net.biased(net.conv(ops::mean(x, {2, 3}, ops::kKeepDims), 4, 1)));
  x = ops::sigmoid(net.biased(net.conv(squeezed, 8, 1))) * x;
  net.expect_channels_last(net.norm(net.conv(x, 4, 1)) + stem);
}

TEST_P(Networks, ConcatsSplitsAndPoolsAreChannelsLast) {
  Value x = ops::relu(net.conv(net.input, 8, 3));
  const Value pooled = ops::average_pool(x, {{3, 3}, Network::sliding(3, 1)}, false);
  x = ops::concat({x, net.conv(ops::relu(net.norm(x)), 4, 3), pooled}, 1);
  x = ops::concat({ops::slice_axis(x, 1, 0, 12), net.conv(ops::slice_axis(x, 1, 12, 8), 8, 3, 1, 2)}, 1);
  net.expect_channels_last(ops::relu(net.norm(x)));
}

INSTANTIATE_TEST_SUITE_P(Optimize, Networks, testing::Bool(),
                         [](const auto& info) { return info.param ? "AnyBatch" : "BatchOfOne"; });

TEST(Optimize, AttentionTransposesOnlyItsTotalsAndNeedsNoScale) {
  const Dim batch = Dim::symbol("batch");
  const Dim length = Dim::symbol("length");
  Graph graph;
  const Value x = graph.add_input("x", {kFloat, {batch, length, 6}});
  unsigned seed = 0;
  const auto heads = [&](const Ints& order) {
    const Value projected = ops::matmul(x, ops::constant(graph, seeded_tensor(kFloat, {6, 6}, ++seed)));
    const Value biased = ops::constant(graph, seeded_tensor(kFloat, {6}, ++seed)) + projected;
    return ops::transpose(ops::reshape(biased, {batch, length, 2, 3}), order);
  };
  const Value scores = ops::matmul(heads({0, 2, 1, 3}) * 0.3, heads({0, 2, 3, 1}) * 0.3);
  const Value mixed = ops::matmul(ops::softmax(scores, {-1}), heads({0, 2, 1, 3}));
  graph.add_output("y", ops::reshape(ops::transpose(mixed, {0, 2, 1, 3}), x.shape()));

  const Graph result = optimize(graph);
  EXPECT_TRUE(equivalent(graph, result, kRounding));
  EXPECT_EQ(on_activations(result, Primitive::kTranspose).size(), 1) << to_string(result);
  // Three biases, and the five maps of the softmax.
  EXPECT_EQ(on_activations(result, Primitive::kMap).size(), 8) << to_string(result);
}

TEST(Optimize, TwoConvolutionsThatShareAWeightKeepTheirOwnNorms) {
  Network net(2);
  const Value weights = net.weight({4, 3, 3, 3});
  const Value other = net.graph.add_input("other", net.input.type());
  net.graph.add_output("a", net.norm(ops::conv(net.input, weights, Network::sliding(3, 1))));
  net.graph.add_output("b", net.norm(ops::conv(other, weights, Network::sliding(3, 1))));
  net.graph.add_output("c", net.norm(ops::conv(other, weights, Network::sliding(3, 1))));
  EXPECT_TRUE(equivalent(net.graph, optimize(net.graph), kRounding));
}

TEST(Optimize, ZerosPaddedBeforeAMaxPoolTakePart) {
  Network net(1);
  const Value padded = ops::pad(-ops::abs(net.input), ops::scalar(net.graph, kFloat, 0), {0, 0, 1, 1}, {0, 0, 1, 1});
  net.graph.add_output("y", ops::max_pool(padded, {{3, 3}, Network::sliding(3, 1)}));
  EXPECT_TRUE(equivalent(net.graph, optimize(net.graph)));
}

TEST(Optimize, NeverReadsALargeWeight) {
  Graph graph;
  const Value x = graph.add_input("x", {kFloat, {1, 2048, 2, 2}});
  const auto vector = [&] { return ops::constant(graph, unreadable_tensor({2048})); };
  const Value weights = ops::constant(graph, unreadable_tensor({2048, 2048, 1, 1}));
  const Value ones = ops::constant(graph, Tensor::of_floats(kFloat, {2048}, std::vector<double>(2048, 1)));
  const Value y = ops::conv(x, weights, Network::sliding(1, 1));
  graph.add_output("y", ops::batch_norm(y, ones, ones, ones, ones, 1e-5));
  graph.add_output("part", ops::exp(ops::slice_axis(vector(), 0, 0, 4)));
  const Graph result = optimize(graph);
  verify(result);
  EXPECT_EQ(on_activations(result, Primitive::kMap).size(), 1);
}

TEST(Optimize, WorksInsideALoopThatGrowsATensor) {
  const Graph graph = ops::parse(R"(graph(%x: float32[2, 3]) {
    %go = constant {value = bool[] [1]}
    %y = while(%go, %x) {defines = [rows], body = graph(%0: float32[rows, 3]) {
      %t = transpose(%0) {permutation = [1, 0]}
      %s = sigmoid(%t)
      %both = concat(%t, %s) {axis = 1}
      %next = transpose(%both) {permutation = [1, 0]}
      %size = dimension {value = rows}
      %limit = dimension {value = 8}
      %more = less(%size, %limit)
      return %more, %next }}
    return y = %y })");
  const Graph result = optimize(graph);
  EXPECT_TRUE(equivalent(graph, result));
  const Graph& body = result.outputs()[0].value->attributes.region("body");
  EXPECT_TRUE(on_activations(body, Primitive::kNone).empty());
  EXPECT_TRUE(on_activations(body, Primitive::kTranspose).empty());
}

TEST(Optimize, KeepsTheSignatureAndReportsEachStage) {
  const Graph graph = ops::parse(R"(graph(%x: float32[n], %unused: bool[], %state: float32[n]) {
    %next = relu(%state)
    return same = %x, first = %next, second = %next into %state })");
  std::vector<std::string> stages;
  const Graph result = optimize(graph, [&](std::string_view stage, const Graph& after) {
    stages.emplace_back(stage);
    EXPECT_TRUE(equivalent(graph, after)) << stage;
  });
  EXPECT_EQ(stages.at(0), "expand_composites");
  EXPECT_TRUE(on_activations(result, Primitive::kNone).empty());
}

}  // namespace
}  // namespace kiln::passes
