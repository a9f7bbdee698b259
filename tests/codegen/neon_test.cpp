// The code that whole layers get on aarch64, which has no masks and multiplies by a lane.
#include <gmock/gmock.h>

#include "codegen/inner_loops.h"
#include "codegen/running.h"
#include "support/lowering.h"

namespace kiln::codegen {
namespace {

std::string neon_code(std::string_view inputs, std::string_view layer) {
  const Target target = find_target("aarch64");
  const Graph graph = with_weights(cat("graph(", inputs, ") {\n%y = ", layer, "\nreturn y = %y }"));
  return assembly(Lowering(graph, target).lowered.program, target);
}

std::string convolution(int stride, int groups) {
  return cat("conv(%x, %w) {before = [1, 1], after = [1, 1], dilations = [1, 1], strides = ", Ints(2, stride),
             ", groups = ", groups, "}");
}

/// No loop, not even a tail's, spills, copies or shuffles a vector, and the largest is mostly multiply-adds.
void expect_tight_tiles(const std::string& code) {
  InnerLoop largest;
  for (const InnerLoop& loop : loops_with(code, "fmla")) {
    SCOPED_TRACE(loop.text());
    EXPECT_EQ(loop.count("fmla", ".4s"), loop.count("f"));
    EXPECT_EQ(loop.count("", "[sp") + loop.count("st") + loop.count("mov\tv") + loop.count("dup"), 0);
    if (loop.count("fmla") > largest.count("fmla")) largest = loop;
  }
  EXPECT_GE(largest.count("fmla"), 20) << largest.text();
  EXPECT_GT(2 * largest.count("fmla"), largest.count("")) << largest.text();
}

TEST(Neon, AMatmulMultipliesByLanesAndItsRaggedColumnsNeedNoBranch) {
  const std::string code = neon_code("%x: float32[m, 96], %w: float32[96, 83]", "matmul(%x, %w)");
  expect_tight_tiles(code);
  EXPECT_THAT(code, testing::ContainsRegex(R"(fmla.v[0-9]+\.4s, v[0-9]+\.4s, v[0-9]+\.s\[0\])"));
  EXPECT_THAT(code, testing::Not(testing::HasSubstr("addv")));  // which turns a mask into bits to branch on
}

TEST(Neon, AConvolutionIsTight) {
  expect_tight_tiles(neon_code("%x: float32[1, 32, 28, 28], %w: float32[64, 32, 3, 3]", convolution(2, 1)));
}

TEST(Neon, ADepthwiseConvolutionIsTight) {
  expect_tight_tiles(neon_code("%x: float32[1, 96, 28, 28], %w: float32[96, 1, 3, 3]", convolution(1, 96)));
}

TEST(Neon, ASoftmaxHasNativeExtremaAndKeepsItsPolynomialInRegisters) {
  const std::string code = neon_code("%x: float32[64, n]", "softmax(%x) {axes = [1]}");
  const InnerLoop maximum = loops_with(code, "fmax").at(0);
  EXPECT_EQ(maximum.count("fmax", ".4s"), maximum.count("f")) << maximum.text();
  const InnerLoop exp = loops_with(code, "fmla").at(0);
  EXPECT_EQ((Ints{exp.count("fmax"), exp.count("fmin"), exp.count("fcm"), exp.count("", "[sp"), exp.count("adrp")}),
            (Ints{1, 1, 0, 0, 0}))
      << exp.text();
}

}  // namespace
}  // namespace kiln::codegen
