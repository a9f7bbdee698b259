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

}  // namespace
}  // namespace kiln
