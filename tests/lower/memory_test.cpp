#include "ops/registry.h"
#include "support/error.h"
#include "support/interpreting.h"
#include "support/lowering.h"

namespace kiln {
namespace {

using testing::ElementsAre;

TEST(MemoryPlan, TwoConvolutionsWriteIntoTheirConcat) {
  const std::string_view text =
      R"(graph(%image: float32[1, 9, 9, 8], %w1: float32[32, 8, 3, 3], %w2: float32[21, 8, 3, 3]) {
    %x = transpose(%image) {permutation = [0, 3, 1, 2]}
    %a = conv(%x, %w1) {before = [0, 0], after = [0, 0], dilations = [1, 1], strides = [1, 1], groups = 1}
    %b = conv(%x, %w2) {before = [0, 0], after = [0, 0], dilations = [1, 1], strides = [1, 1], groups = 1}
    %both = concat(%a, %b) {axis = 1}
    %y = transpose(%both) {permutation = [0, 2, 3, 1]}
    return y = %y
  })";
  EXPECT_THAT(checked_strategies(text), ElementsAre("contraction | contraction"));
  // The output is the only memory there is, so both store straight into it.
  const Lowering lowering(with_weights(text));
  EXPECT_EQ(lowering.calls(loop::Service::kArena), 0);
  EXPECT_EQ(lowering.calls(loop::Service::kAllocate), 1);
}

TEST(MemoryPlan, AValueWithOtherUsesLivesInsideItsHalo) {
  EXPECT_THAT(checked_strategies(
                  R"(graph(%image: float32[n, 7, 7, 16], %w1: float32[16, 16, 1, 1], %w2: float32[16, 16, 3, 3]) {
    %x = transpose(%image) {permutation = [0, 3, 1, 2]}
    %a = conv(%x, %w1) {before = [0, 0], after = [0, 0], dilations = [1, 1], strides = [1, 1], groups = 1}
    %b = conv(%a, %w2) {before = [1, 1], after = [1, 1], dilations = [1, 1], strides = [1, 1], groups = 1}
    %sum = add(%a, %b)
    %y = transpose(%sum) {permutation = [0, 2, 3, 1]}
    return y = %y
  })",
                  {{{"n", 3}}}),
              ElementsAre("contraction", "halo", "contraction"));
}

TEST(MemoryPlan, TheArenaReusesWhatIsDead) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[2, 64], %w: float32[64, 64]) {
    %a = matmul(%x, %w)
    %b = matmul(%a, %w)
    %c = matmul(%b, %w)
    %d = matmul(%c, %w)
    %y = matmul(%d, %w)
    return y = %y
  })"));
  EXPECT_EQ(lowering.arena_bytes(), 2 * (2 * 64 * sizeof(float)));
}

TEST(MemoryPlan, ABroadcastWeightIsStoredOnce) {
  const Lowering lowering(with_weights(R"(graph(%x: float32[1000, 16], %w: float32[16]) {
    %wide = broadcast(%w) {shape = [1000, 16]}
    %y = add(%x, %wide)
    return y = %y
  })"));
  ASSERT_EQ(lowering.lowered.weights.size(), 1);
  EXPECT_EQ(lowering.lowered.weights[0].bytes, 16 * sizeof(float));
}

TEST(MemoryPlan, AliasedOutputsMaySwapTheirInputs) {
  EXPECT_TRUE(matches_interpreter(R"(graph(%a: float32[40], %b: float32[40]) {
    %sum = add(%a, %b)
    return next_a = %b into %a, next_b = %a into %b, sum = %sum, old = %a
  })"));
}

TEST(MemoryPlan, ATableThatIsReadAfterItsScatterIsCopied) {
  const Graph graph = ops::parse(R"(graph(%table: float32[3], %other: float32[3], %update: float32[1], %at: int64[1]) {
    %next = scatter(%table, %update, %at)
    %change = sub(%next, %table)
    %moved = scatter(%other, %update, %at)
    return next = %moved into %table, change = %change, other = %next into %other
  })");
  EXPECT_TRUE(matches_interpreter_on(
      graph, {parse_tensors({"float32[3] [1, 2, 3]", "float32[3] [4, 5, 6]", "float32[1] [9]", "int64[1] [1]"})}));
}

TEST(MemoryPlan, ATableIsReadBeforeItsScatterSoThatItNeedsNoCopy) {
  const Lowering lowering(ops::parse(R"(graph(%table: float32[1000, 8], %update: float32[1, 8], %at: int64[1]) {
    %old = gather(%table, %at)
    %next = scatter(%table, %update, %at)
    %change = sub(%update, %old)
    return next = %next into %table, change = %change
  })"));
  EXPECT_THAT(lowering.strategies(), ElementsAre("elementwise", "scatter", "elementwise"));
  EXPECT_LT(lowering.arena_bytes(), 1000);
}

TEST(MemoryPlan, ASizeFromDataCannotWrapRound) {
  const Graph graph = ops::parse(R"(graph(%x: float32[], %size: int64[]) {
    bind(%size) {defines = [n]}
    %square = broadcast(%x) {shape = [n, n]}
    %y = reshape(%square) {shape = [n*n]}
    return y = %y
  })");
  runtime::Context context(compile_and_load(graph), 1);
  EXPECT_THAT([&] { run_model(context, parse_tensors({"float32[] [1]", "int64[] [4294967296]"})); },
              testing::ThrowsMessage<Error>("a tensor would be too large, with a size of 4294967296 * 4294967296"));
}

}  // namespace
}  // namespace kiln
