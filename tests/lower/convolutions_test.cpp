#include "ops/ops.h"
#include "support/lowering.h"
#include "support/text.h"

namespace kiln {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

/// A convolution of the value `x` with the weight `w`, padded so that a stride of one keeps the size.
std::string conv(std::string_view x, std::string_view w, int spatial, int taps, int stride = 1, int groups = 1,
                 int dilation = 1) {
  const Ints margins(spatial, taps / 2 * dilation);
  return cat("conv(%", x, ", %", w, ") {before = ", margins, ", after = ", margins,
             ", dilations = ", Ints(spatial, dilation), ", strides = ", Ints(spatial, stride), ", groups = ", groups,
             "}\n");
}

std::string one_layer(std::string_view x, std::string_view w, const std::string& layer) {
  return cat("graph(%x: float32", x, ", %w: float32", w, ") {\n%y = ", layer, "return y = %y }");
}

bool uses_winograd(const std::vector<std::string>& strategies) {
  return testing::Value(strategies, Contains(HasSubstr("winograd")));
}

TEST(Winograd, TakesImagesThatNoTileDivides) {
  EXPECT_TRUE(uses_winograd(checked_strategies(one_layer("[1, 48, 23, 18]", "[40, 48, 3, 3]", conv("x", "w", 2, 3)))));
}

TEST(Winograd, TakesImagesOfAnySize) {
  EXPECT_TRUE(uses_winograd(checked_strategies(
      one_layer("[n, 32, h, v]", "[32, 32, 3, 3]", conv("x", "w", 2, 3)),
      {{{"n", 2}, {"h", 9}, {"v", 6}}, {{"n", 1}, {"h", 1}, {"v", 1}}, {{"n", 0}, {"h", 4}, {"v", 4}}})));
}

TEST(Winograd, TakesOneDimension) {
  EXPECT_TRUE(uses_winograd(checked_strategies(one_layer("[1, 64, 301]", "[64, 64, 3]", conv("x", "w", 1, 3)))));
}

TEST(Winograd, ASliceMayCutThroughItsChannels) {
  for (const int width : {8, 12, 24}) {
    const std::string layer =
        cat("graph(%x: float32[1, 64, 12, 12], %w: float32[72, 64, 3, 3]) {\n%a = ", conv("x", "w", 2, 3));
    EXPECT_TRUE(uses_winograd(checked_strategies(
        cat(layer, "%pixels = transpose(%a) {permutation = [0, 2, 3, 1]}\n%parts = reshape(%pixels) {shape = ",
            Ints{144, 72 / width, width}, "}\n%y = slice(%parts) {starts = [0, 0, 0], steps = [1, 1, 1], shape = ",
            Ints{144, 1, width}, "}\nreturn y = %y }"))));
  }
}

TEST(Winograd, LeavesWhatItCannotDoOrWouldSlow) {
  for (const std::string& text : {one_layer("[1, 64, 28, 28]", "[64, 64, 3, 3]", conv("x", "w", 2, 3, 2)),
                                  one_layer("[1, 64, 28, 28]", "[64, 64, 3, 3]", conv("x", "w", 2, 3, 1, 1, 2)),
                                  one_layer("[1, 64, 28, 28]", "[64, 1, 3, 3]", conv("x", "w", 2, 3, 1, 64)),
                                  one_layer("[1, 3, 28, 28]", "[16, 3, 3, 3]", conv("x", "w", 2, 3)),
                                  one_layer("[1, 256, 2, 2]", "[256, 256, 3, 3]", conv("x", "w", 2, 3))}) {
    EXPECT_FALSE(uses_winograd(Lowering(with_weights(text)).strategies())) << text;
  }
}

std::string inverted_residual(int taps, int stride, std::string_view outputs = "y = %y") {
  return cat("graph(%x: float32[n, 8, 50, 45], %w1: float32[64, 8, 1, 1], %w2: float32[64, 1, ", taps, ", ", taps,
             "], %w3: float32[16, 64, 1, 1]) {\n%a = ", conv("x", "w1", 2, 1),
             "%wide = abs(%a)\n%b = ", conv("wide", "w2", 2, taps, stride, 64), "%y = ", conv("b", "w3", 2, 1),
             "return ", outputs, "}");
}

TEST(Feeder, AnInvertedResidualBlockIsOneKernel) {
  for (const auto& [taps, stride] : {std::pair(3, 1), {3, 2}, {5, 1}, {7, 2}}) {
    EXPECT_THAT(checked_strategies(inverted_residual(taps, stride), {{{"n", 2}}}),
                Contains("contraction + depthwise + contraction"))
        << taps << " taps, stride " << stride;
  }
}

TEST(Feeder, AnImageThatOthersReadIsStoredWhole) {
  EXPECT_THAT(checked_strategies(inverted_residual(3, 1, "y = %y, wide = %wide"), {{{"n", 1}}}),
              Not(Contains(HasSubstr("contraction + depthwise"))));
}

TEST(PlanarConvolutions, FewChannelsStayInTheirPlanes) {
  EXPECT_THAT(checked_strategies(one_layer("[1, 3, 20, 70]", "[2, 3, 5, 5]", conv("x", "w", 2, 5))),
              ElementsAre("elementwise", "halo", "contraction"));
}

TEST(PlanarConvolutions, ChannelsThatFillAVectorStayLast) {
  EXPECT_THAT(checked_strategies(one_layer("[1, 3, 20, 70]", "[16, 3, 5, 5]", conv("x", "w", 2, 5))),
              ElementsAre("elementwise", "halo", "contraction", "transposition"));
}

TEST(SkipPadding, TapsThatOnlyMeetPaddingAreDropped) {
  const std::string text = one_layer("[1, 64, 6, 5]", "[16, 64, 3, 3]", conv("x", "w", 2, 3, 1, 1, 6));
  EXPECT_THAT(checked_strategies(text), Not(Contains("halo")));
  EXPECT_EQ(Lowering(with_weights(text)).lowered.weights.at(0).bytes, 16 * 64 * 4);
}

TEST(SkipPadding, EachTapThatMeetsTheImageIsAProduct) {
  const std::string text = one_layer("[n, 256, 9, 8]", "[16, 256, 3, 3]", conv("x", "w", 2, 3, 2, 1, 6));
  EXPECT_TRUE(matches_interpreter(with_weights(text), {{{"n", 2}}}));
  EXPECT_EQ(Lowering(with_weights(text)).lowered.weights.size(), 9);
}

TEST(SkipPadding, LeavesAnOrdinaryMargin) {
  const std::string text = one_layer("[1, 64, 14, 14]", "[16, 64, 3, 3]", conv("x", "w", 2, 3, 2));
  EXPECT_EQ(Lowering(with_weights(text)).lowered.weights.size(), 1);
}

/// Layers with enough channels for each way of computing them to be chosen now and then.
TEST(Convolutions, OfRandomShapesAreRight) {
  for (const std::uint64_t seed : seeds(30)) {
    Random random(seed);
    const auto any = [&](const Ints& choices) { return random.pick(choices); };
    const std::int64_t groups = any({1, 1, 1, 2, 8, 24});
    const std::int64_t most_channels = 96 / groups;
    Ints image{any({1, 1, 2}), groups * random.between(1, most_channels)};
    Ints weights{groups * random.between(1, most_channels / 2), image[1] / groups};
    const std::int64_t taps = any({1, 2, 3, 3, 3, 5});
    const std::int64_t stride = any({1, 1, 1, 2, 3});
    const std::int64_t dilation = any({1, 1, 1, 2, 5});
    ops::Sliding sliding;
    for (std::int64_t axes = any({1, 2, 2}); axes > 0; --axes) {
      image.push_back(random.between(1, 14));
      weights.push_back(taps);
      const std::int64_t reach = (taps - 1) * dilation;
      const std::int64_t before = random.between(0, reach);
      sliding.before.emplace_back(before);
      sliding.after.emplace_back(reach - before);
      sliding.strides.push_back(stride);
      sliding.dilations.push_back(dilation);
    }
    Graph graph;
    const Value x = graph.add_input("x", {DType::kFloat32, to_shape(image)});
    const Value w = ops::constant(graph, random_tensor(DType::kFloat32, weights, random));
    graph.add_output("y", ops::conv(x, w, sliding, groups));
    EXPECT_TRUE(matches_interpreter(graph)) << "seed " << seed;
  }
}

}  // namespace
}  // namespace kiln
