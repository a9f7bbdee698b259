#include "loop/printer.h"
#include "support/lowering.h"
#include "support/text.h"

namespace kiln {
namespace {

using testing::Contains;
using testing::ElementsAre;

TEST(Strategies, AMatmulCoversRaggedRowsAndColumns) {
  const std::string_view text = R"(graph(%x: float32[m, 19], %w: float32[19, 83]) {
    %y = matmul(%x, %w)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text, {{{"m", 1}}, {{"m", 5}}, {{"m", 23}}, {{"m", 601}}}),
              ElementsAre("contraction"));
}

TEST(Strategies, LargeWeightsAreWalkedAPanelAtATimeInBlocksOfRows) {
  const std::string_view text = R"(graph(%x: float32[m, 2100], %w: float32[2100, 70]) {
    %y = matmul(%x, %w)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text, {{{"m", 7}}, {{"m", 523}}}), ElementsAre("contraction"));
}

TEST(Strategies, ABatchedMatmulNeedsNoWeights) {
  const std::string_view text = R"(graph(%a: float32[3, 14, k], %b: float32[3, k, n]) {
    %y = matmul(%a, %b)
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text, {{{"k", 9}, {"n", 100}}, {{"k", 0}, {"n", 3}}}), ElementsAre("contraction"));
}

TEST(Strategies, AMatrixTimesAVectorIsARowReduction) {
  EXPECT_THAT(checked_strategies(R"(graph(%a: float32[40, 300], %x: float32[300]) {
    %y = matmul(%a, %x)
    return y = %y
  })"),
              ElementsAre("row reduction"));
}

std::string convolution(std::string_view weights, int groups, int stride) {
  return cat("graph(%x: float32[n, 48, 11, 13], %w: float32", weights, R"() {
    %y = conv(%x, %w) {before = [1, 2], after = [1, 0], dilations = [1, 2], groups = )",
             groups, ", strides = [", stride, ", ", stride, "]}\n return y = %y }");
}

TEST(Strategies, ConvolutionsAreContractions) {
  EXPECT_THAT(checked_strategies(convolution("[40, 48, 3, 3]", 1, 2), {{{"n", 2}}}), Contains("contraction"));
  EXPECT_THAT(checked_strategies(convolution("[48, 16, 3, 3]", 3, 1), {{{"n", 2}}}), Contains("contraction"));
}

TEST(Strategies, ADepthwiseConvolutionRunsAlongChannels) {
  EXPECT_THAT(checked_strategies(convolution("[48, 1, 3, 3]", 48, 1), {{{"n", 2}}}), Contains("depthwise"));
  EXPECT_THAT(checked_strategies(convolution("[48, 1, 5, 5]", 48, 2), {{{"n", 1}}}), Contains("depthwise"));
}

TEST(Strategies, PoolingRunsAlongChannels) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[2, 40, 9, 9]) {
    %y = max_pool(%x) {sizes = [3, 3], strides = [2, 2], dilations = [1, 1], before = [1, 1], after = [1, 1], ceil_mode = 0}
    return y = %y
  })"),
              Contains("pooling"));
}

TEST(Strategies, ATransposeTurnsSquaresOver) {
  EXPECT_THAT(checked_strategies(R"(graph(%x: float32[2, m, n]) {
    %y = transpose(%x) {permutation = [0, 2, 1]}
    return y = %y
  })",
                                 {{{"m", 37}, {"n", 50}}, {{"m", 1}, {"n", 16}}}),
              ElementsAre("transposition"));
  EXPECT_THAT(checked_strategies(R"(graph(%x: int16[45, 35]) {
    %y = transpose(%x) {permutation = [1, 0]}
    return y = %y
  })"),
              ElementsAre("transposition"));
}

TEST(Strategies, AScanTakesInWhatFeedsIt) {
  for (const char* axis : {"0", "1", "2"}) {
    const std::string text = cat(R"(graph(%x: float16[3, m, n]) {
      %sizes = abs(%x)
      %y = scan(%sizes) {combiner = "add", axis = )",
                                 axis, "}\n return y = %y }");
    EXPECT_THAT(checked_strategies(text, {{{"m", 9}, {"n", 37}}, {{"m", 0}, {"n", 1}}}), ElementsAre("scan"));
  }
}

TEST(Strategies, ABroadcastThatARunDecidesNeedsNoGather) {
  const std::string_view text = R"(graph(%a: float32[m], %b: float32[n]) {
    %wide_a = broadcast(%a) {shape = [max(m, n)]}
    %wide_b = broadcast(%b) {shape = [max(m, n)]}
    %y = sub(%wide_a, %wide_b)
    return y = %y
  })";
  checked_strategies(text, {{{"m", 37}, {"n", 37}}, {{"m", 1}, {"n", 37}}, {{"m", 37}, {"n", 1}}});
  EXPECT_THAT(to_string(Lowering(with_weights(text)).lowered.program), testing::Not(testing::HasSubstr("gather")));
}

TEST(Strategies, LayersThatAreAlikeShareTheirCode) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[4, 64], %w1: float32[64, 64], %w2: float32[64, 64]) {
    %hidden = matmul(%x, %w1)
    %y = matmul(%hidden, %w2)
    return y = %y
  })"));
  EXPECT_EQ(lowering.lowered.launches.size(), 2);
  EXPECT_EQ(lowering.lowered.program.kernels.size(), 1);
}

TEST(Strategies, WeightsArePackedInAStripForEachVector) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[60, 10], %w: float32[10, 120]) {
    %y = matmul(%x, %w)
    return y = %y
  })"));
  ASSERT_EQ(lowering.lowered.weights.size(), 1);
  EXPECT_EQ(lowering.lowered.weights[0].layout->outputs()[0].value.shape(), (Shape{1, 8, 10, 16}));
}

}  // namespace
}  // namespace kiln
