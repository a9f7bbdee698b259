#include "passes/fold_scales.h"

#include "ops/registry.h"
#include "passes/expect.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

/// A graph in which %p is the product of %x and a weight, and `rest` follows.
std::string after_product(std::string_view rest, std::string_view dtype = "float32") {
  return cat("graph(%x: ", dtype, "[3, 2]) { %w = constant {value = ", dtype, "[2, 2] [1, 2, 3, 4]}",
             R"( %p = contract(%x, %w) {spec = "mk,nk->mn"} )", rest, " }");
}

/// Defines %c as a constant in the shape of %p.
std::string constant(std::string_view value) {
  return cat("%s = constant {value = ", value, "} %c = broadcast(%s) {shape = [3, 2]} ");
}

TEST(FoldScales, FoldsANormIntoTheWeightAndOneBias) {
  EXPECT_TRUE(rewrites(fold_scales, R"(graph(%x: float32[n, 2]) {
    %w = constant {value = float32[2, 2] [1.0, 2.0, 3.0, 4.0]}
    %p = contract(%x, %w) {spec = "mk,nk->mn"}
    %mean = constant {value = float32[2] [0.5, 1.5]}
    %means = broadcast(%mean) {shape = [n, 2]}
    %centered = sub(%p, %means)
    %scale = constant {value = float32[2] [3.0, -2.0]}
    %scales = broadcast(%scale) {shape = [n, 2]}
    %scaled = mul(%scales, %centered)
    %bias = constant {value = float32[2] [7.0, 8.0]}
    %biases = broadcast(%bias) {shape = [n, 2]}
    %y = add(%scaled, %biases)
    return y = %y })",
                       R"(graph(%x: float32[n, 2]) {
    %w = constant {value = float32[2, 2] [1.0, 2.0, 3.0, 4.0]}
    %mean = constant {value = float32[2] [0.5, 1.5]}
    %scale = constant {value = float32[2] [3.0, -2.0]}
    %column = reshape(%scale) {shape = [2, 1]}
    %columns = broadcast(%column) {shape = [2, 2]}
    %folded = mul(%w, %columns)
    %p = contract(%x, %folded) {spec = "mk,nk->mn"}
    %negated = neg(%mean)
    %shift = mul(%negated, %scale)
    %bias = constant {value = float32[2] [7.0, 8.0]}
    %total = add(%shift, %bias)
    %totals = broadcast(%total) {shape = [n, 2]}
    %y = add(%p, %totals)
    return y = %y })",
                       1e-6));
}

TEST(FoldScales, ReachesThroughViewsAndKeepsOrigins) {
  EXPECT_TRUE(rewrites(fold_scales, R"(graph(%x: float32[n, 2]) {
    %w = constant {value = float32[4, 2] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]}
    %p = contract(%w, %x) {spec = "nk,mk->mn"} from "projection"
    %heads = reshape(%p) {shape = [n, 2, 2]}
    %t = transpose(%heads) {permutation = [1, 2, 0]}
    %s = constant {value = float32[2, 1, 1] [3.0, 5.0]}
    %c = broadcast(%s) {shape = [2, 2, n]}
    %y = div(%t, %c) from "scale"
    return y = %y })",
                       R"(graph(%x: float32[n, 2]) {
    %w = constant {value = float32[4, 2] [1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0, 8.0]}
    %s = constant {value = float32[2, 1, 1] [3.0, 5.0]}
    %0 = transpose(%s) {permutation = [2, 0, 1]} from "scale"
    %1 = broadcast(%0) {shape = [1, 2, 2]} from "scale"
    %2 = reshape(%1) {shape = [1, 4]} from "scale"
    %3 = reshape(%2) {shape = [4]} from "scale"
    %4 = reshape(%3) {shape = [4, 1]} from "scale"
    %5 = broadcast(%4) {shape = [4, 2]} from "scale"
    %folded = div(%w, %5) from "scale"
    %p = contract(%folded, %x) {spec = "nk,mk->mn"} from "projection", "scale"
    %heads = reshape(%p) {shape = [n, 2, 2]}
    %y = transpose(%heads) {permutation = [1, 2, 0]}
    return y = %y })",
                       1e-6));
}

TEST(FoldScales, PassesAScaleOfScoresOnToAProjection) {
  const std::string scores = R"(%s = constant {value = float32[] [3.0]} %c = broadcast(%s) {shape = [3, 3]}
    %scores = contract(%p, %x) {spec = "md,nd->mn"} %y = div(%scores, %c) )";
  EXPECT_TRUE(rewrites(fold_scales, after_product(scores + "return y = %y"), R"(graph(%x: float32[3, 2]) {
    %w = constant {value = float32[2, 2] [1.0, 2.0, 3.0, 4.0]}
    %s = constant {value = float32[] [3.0]}
    %0 = reshape(%s) {shape = [1, 1]}
    %1 = reshape(%0) {shape = []}
    %2 = reshape(%1) {shape = [1, 1]}
    %3 = broadcast(%2) {shape = [2, 2]}
    %folded = div(%w, %3)
    %p = contract(%x, %folded) {spec = "mk,nk->mn"}
    %y = contract(%p, %x) {spec = "md,nd->mn"}
    return y = %y })",
                       1e-6));
  EXPECT_TRUE(leaves(fold_scales, after_product(scores + "return y = %y, p = %p")));
}

TEST(FoldScales, LeavesAResultThatHasAnotherUse) {
  const std::string c = constant("float32[2] [2.0, 3.0]");
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%y = mul(%p, %c) return y = %y, p = %p")));
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%b = add(%p, %c) %y = mul(%b, %c) return y = %y, b = %b")));
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%b = add(%p, %c) %y = add(%b, %c) return y = %y, b = %b")));
}

TEST(FoldScales, LeavesAScaleAlongTheOtherOperand) {
  EXPECT_TRUE(leaves(
      fold_scales, after_product(constant("float32[3, 1] [2.0]") + "%b = add(%p, %c) %y = mul(%b, %c) return y = %y")));
  EXPECT_TRUE(leaves(fold_scales, after_product(constant("float32[3, 1] [2.0]") + "%y = mul(%p, %c) return y = %y")));
}

TEST(FoldScales, LeavesAScaleThatAReshapeMixesWithASymbol) {
  EXPECT_TRUE(leaves(fold_scales, R"(graph(%x: float32[n, 2, 1]) {
    %w = constant {value = float32[1] [3.0]}
    %p = contract(%x, %w) {spec = "abk,k->ab"}
    %r = reshape(%p) {shape = [2, n]}
    %s = constant {value = float32[2, 1] [2.0, 5.0]}
    %c = broadcast(%s) {shape = [2, n]}
    %y = mul(%r, %c)
    return y = %y })"));
}

TEST(FoldScales, LeavesAScaleAfterAReshapeOfNoElements) {
  EXPECT_TRUE(leaves(fold_scales, R"(graph(%x: float32[0, 1]) {
    %w = constant {value = float32[1, 4] [3.0]}
    %p = contract(%x, %w) {spec = "mk,kn->mn"}
    %r = reshape(%p) {shape = [0, 2]}
    %s = constant {value = float32[2] [2.0, 5.0]}
    %c = broadcast(%s) {shape = [0, 2]}
    %y = mul(%r, %c)
    return y = %y })"));
}

TEST(FoldScales, LeavesWhatIsNotLinear) {
  const std::string c = constant("float32[2] [2.0, 3.0]");
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%y = div(%c, %p) return y = %y")));
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%a = max(%p, %c) %y = mul(%a, %c) return y = %y")));
  EXPECT_TRUE(leaves(fold_scales, after_product(c + "%a = add(%p, %x) %y = mul(%a, %c) return y = %y")));
  EXPECT_TRUE(leaves(fold_scales, after_product("%y = mul(%p, %x) return y = %y")));
}

TEST(FoldScales, LeavesAFactorThatIsNotFinite) {
  for (const char* value : {"float32[2] [1.0, inf]", "float32[] [nan]"}) {
    EXPECT_TRUE(leaves(fold_scales, after_product(constant(value) + "%y = mul(%p, %c) return y = %y")));
  }
  EXPECT_TRUE(leaves(fold_scales, after_product(constant("float32[] [0.0]") + "%y = div(%p, %c) return y = %y")));
}

TEST(FoldScales, LeavesOtherElementTypes) {
  EXPECT_TRUE(leaves(fold_scales, after_product(constant("int32[] [2]") + "%y = div(%p, %c) return y = %y", "int32")));
  EXPECT_TRUE(
      leaves(fold_scales, after_product(constant("float16[] [3.0]") + "%y = mul(%p, %c) return y = %y", "float16")));
  EXPECT_TRUE(leaves(fold_scales, R"(graph(%x: float32[2]) {
    %w = constant {value = int8[2] [1, 2]}
    %p = contract(%x, %w) {spec = "k,k->", to = float32}
    %c = constant {value = float32[] [0.3]}
    %y = mul(%p, %c)
    return y = %y })"));
}

TEST(FoldScales, ReassociatesOnlyAfterAContraction) {
  EXPECT_TRUE(leaves(fold_scales, R"(graph(%x: float32[]) {
    %c = constant {value = float32[] [12582912.0]}
    %a = add(%x, %c)
    %rounded = sub(%a, %c)
    return y = %rounded })"));
}

TEST(FoldScales, DoesNotJoinARowAndAColumn) {
  EXPECT_TRUE(leaves(fold_scales, after_product(constant("float32[2] [2.0, 3.0]") + R"(
    %a = add(%p, %c)
    %column = constant {value = float32[3, 1] [1.0, 2.0, 3.0]}
    %columns = broadcast(%column) {shape = [3, 2]}
    %y = add(%a, %columns)
    return y = %y)")));
}

TEST(FoldScales, LeavesBiasesThatRoundOnPurpose) {
  EXPECT_TRUE(leaves(fold_scales, R"(graph(%x: float32[2], %w: float32[2, 2]) {
    %magic = constant {value = float32[2] [12582912]}
    %p = contract(%x, %w) {spec = "k,kn->n"}
    %up = add(%p, %magic)
    %y = sub(%up, %magic)
    return y = %y })"));
}

TEST(FoldScales, LeavesALongDivisorThatHoldsAZero) {
  const Graph graph = fold_scales(ops::parse(R"(graph(%x: float32[2]) {
    %w = constant {value = float32[2, 2048] [1]}
    %zeros = constant {value = float32[2048] [0]}
    %p = contract(%x, %w) {spec = "k,kn->n"}
    %y = div(%p, %zeros)
    return y = %y })"));
  EXPECT_TRUE(graph.outputs()[0].value->is(Function::kDiv));
}

}  // namespace
}  // namespace kiln::passes
