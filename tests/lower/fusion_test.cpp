#include "support/lowering.h"
#include "support/text.h"

namespace kiln {
namespace {

using testing::ElementsAre;
using testing::SizeIs;

TEST(Fusion, ADiamondIsOneStage) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[5, 37]) {
    %top = tanh(%x)
    %left = exp(%top)
    %right = abs(%top)
    %y = mul(%left, %right)
    return y = %y
  })"),
              ElementsAre("elementwise"));
}

TEST(Fusion, AValueThatIsReadManyTimesIsComputedOnce) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[37], %z: float32[50, 37]) {
    %costly = erf(%x)
    %wide = broadcast(%costly) {shape = [50, 37]}
    %y = mul(%wide, %z)
    return y = %y
  })"),
              ElementsAre("elementwise", "elementwise"));
}

TEST(Fusion, OffsetsStaySmallAlongAChainOfShuffles) {
  std::string text = "graph(%v0: float32[4, 29]) {\n";
  for (int i = 0; i < 30; ++i) {
    text += cat("%r", i, " = reshape(%v", i, ") {shape = [2, 58]}\n%t", i, " = transpose(%r", i,
                ") {permutation = [1, 0]}\n");
    text += cat("%s", i, " = reshape(%t", i, ") {shape = [4, 29]}\n%v", i + 1, " = add(%s", i, ", %v0)\n");
  }
  EXPECT_TRUE(matches_interpreter(text + "return y = %v30 }"));
}

TEST(Fusion, AContractionTakesItsEpilogueThroughASplitIntoHeads) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[13, 20], %w: float32[20, 96], %residual: float32[3, 13, 32]) {
    %product = matmul(%x, %w)
    %active = gelu(%product)
    %split = reshape(%active) {shape = [13, 3, 32]}
    %heads = transpose(%split) {permutation = [1, 0, 2]}
    %y = add(%heads, %residual)
    return y = %y
  })"),
              ElementsAre("contraction"));
}

TEST(Fusion, ALayerNormSpelledOutIsOneKernel) {
  const std::string_view text = R"(graph(%x: float32[n, 100], %weight: float32[100]) {
    %count = constant {value = float32[] [100]}
    %counts = broadcast(%count) {shape = [n]}
    %sum = reduce(%x) {combiner = "add", axes = [1]}
    %mean = div(%sum, %counts)
    %mean_column = reshape(%mean) {shape = [n, 1]}
    %means = broadcast(%mean_column) {shape = [n, 100]}
    %centered = sub(%x, %means)
    %squares = mul(%centered, %centered)
    %total = reduce(%squares) {combiner = "add", axes = [1]}
    %variance = div(%total, %counts)
    %deviation = sqrt(%variance)
    %deviation_column = reshape(%deviation) {shape = [n, 1]}
    %deviations = broadcast(%deviation_column) {shape = [n, 100]}
    %normal = div(%centered, %deviations)
    %scales = broadcast(%weight) {shape = [n, 100]}
    %y = mul(%normal, %scales)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text, {{{"n", 1}}, {{"n", 333}}, {{"n", 0}}}), SizeIs(1));
  EXPECT_EQ(Lowering(with_weights(text)).calls(loop::Service::kArena), 0);
}

TEST(Fusion, ASoftmaxSpelledOutIsOneKernel) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[7, n]) {
    %max = reduce(%x) {combiner = "max", axes = [1]}
    %max_column = reshape(%max) {shape = [7, 1]}
    %maxima = broadcast(%max_column) {shape = [7, n]}
    %shifted = sub(%x, %maxima)
    %e = exp(%shifted)
    %sum = reduce(%e) {combiner = "add", axes = [1]}
    %sum_column = reshape(%sum) {shape = [7, 1]}
    %sums = broadcast(%sum_column) {shape = [7, n]}
    %y = div(%e, %sums)
    return y = %y, e = %e
  })",
                                 {{{"n", 1}}, {{"n", 131}}}),
              SizeIs(1));
}

TEST(Fusion, AConsumerThatReadsAcrossRowsWaitsForThemAll) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[400, 400]) {
    %sum = reduce(%x) {combiner = "add", axes = [1]}
    %sums = broadcast(%sum) {shape = [400, 400]}
    %y = sub(%x, %sums)
    return y = %y
  })"),
              ElementsAre("row reduction", "elementwise"));
}

TEST(Fusion, MatmulGeluMatmulIsOneKernel) {
  const std::string_view text = R"(graph(%x: float32[250, 32], %w1: float32[32, 128], %w2: float32[128, 32]) {
    %hidden = matmul(%x, %w1)
    %active = gelu(%hidden)
    %y = matmul(%active, %w2)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text), ElementsAre("contraction + contraction"));
  const Lowering lowering(with_weights(text));
  EXPECT_EQ(lowering.calls(loop::Service::kLaunch), 1);
  EXPECT_EQ(lowering.calls(loop::Service::kArena), 0);
  EXPECT_EQ(lowering.calls(loop::Service::kAllocate), 1);
}

TEST(Fusion, MatmulsWhoseWeightsOverflowTheCacheStayApart) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[250, 256], %w1: float32[256, 512], %w2: float32[512, 256]) {
    %hidden = matmul(%x, %w1)
    %y = matmul(%hidden, %w2)
    return y = %y
  })"));
  EXPECT_THAT(lowering.strategies(), ElementsAre("contraction", "contraction"));
}

TEST(Fusion, AttentionNeverStoresItsScores) {
  const auto strategies =
      checked_strategies(R"(graph(%q: float32[b, 4, n, 32], %k: float32[b, 4, n, 32], %v: float32[b, 4, n, 32]) {
    %scores = contract(%q, %k) {spec = "bhqd,bhkd->bhqk"}
    %shares = softmax(%scores) {axes = [3]}
    %y = matmul(%shares, %v)
    return y = %y
  })",
                         {{{"b", 2}, {"n", 83}}, {{"b", 1}, {"n", 1}}});
  EXPECT_THAT(strategies, ElementsAre("transposition", testing::MatchesRegex("contraction .* contraction")));
}

TEST(Fusion, AttentionIsOneKernelEvenIfItsValuesComeLast) {
  const auto strategies = checked_strategies(
      R"(graph(%q: float32[4, 90, 32], %k: float32[4, 32, 90], %x: float32[4, 90, 8], %w: float32[8, 32]) {
    %scores = matmul(%q, %k)
    %shares = softmax(%scores) {axes = [2]}
    %v = matmul(%x, %w)
    %y = matmul(%shares, %v)
    return y = %y
  })");
  EXPECT_THAT(strategies, ElementsAre("contraction", testing::MatchesRegex("contraction .* contraction")));
}

TEST(Fusion, LongAttentionTakesMemoryLinearInItsLength) {
  const Lowering lowering(with_weights(
      R"(graph(%q: float32[2, 4096, 64], %k: float32[2, 4096, 64], %v: float32[2, 4096, 64], %bias: float32[4096]) {
    %scores = contract(%q, %k) {spec = "hqd,hkd->hqk"}
    %biases = broadcast(%bias) {shape = [2, 4096, 4096]}
    %biased = add(%scores, %biases)
    %shares = softmax(%biased) {axes = [2]}
    %y = matmul(%shares, %v)
    return y = %y
  })"));
  const std::int64_t bytes_of_keys = std::int64_t{2} * 4096 * 64 * 4;
  EXPECT_LT(lowering.arena_bytes(), 2 * bytes_of_keys);
}

TEST(Fusion, ProductsOfOneOperandShareALaunch) {
  EXPECT_THAT(
      checked_strategies(R"(graph(%x: float32[n, 20], %w1: float32[20, 48], %w2: float32[20, 7], %w3: float32[48, 48]) {
    %a = matmul(%x, %w1)
    %c = matmul(%a, %w3)
    %b = matmul(%x, %w2)
    return b = %b, c = %c
  })",
                         {{{"n", 1}}, {{"n", 50}}}),
      ElementsAre("contraction | contraction", "contraction"));
}

TEST(Fusion, EachPartOfALongSumAddsItselfToThoseBefore) {
  const std::string_view text = R"(graph(%x: float32[33, 2300], %w: float32[2300, 130]) {
    %y = matmul(%x, %w)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text), ElementsAre("contraction", "contraction", "contraction"));
}

TEST(Fusion, ALongSumOfFewRowsStaysWhole) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[2, 2300], %w: float32[2300, 130]) {
    %y = matmul(%x, %w)
    return y = %y
  })"));
  EXPECT_THAT(lowering.strategies(), ElementsAre("contraction"));
}

}  // namespace
}  // namespace kiln
