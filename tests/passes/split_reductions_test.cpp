#include "passes/split_reductions.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

constexpr double kRounding = 1e-5;

TEST(SplitReductions, PoolsAWideWindowAnAxisAtATime) {
  EXPECT_TRUE(rewrites(split_reductions, R"(graph(%x: float32[12, 20]) {
    %w = window(%x) {axes = [0, 1], sizes = [7, 5], strides = [2, 1], dilations = [1, 2]}
    %y = reduce(%w) {axes = [2, 3], combiner = "max"}
    return y = %y })",
                       R"(graph(%x: float32[12, 20]) {
    %down = window(%x) {axes = [0], sizes = [7], strides = [2], dilations = [1]}
    %lines = reduce(%down) {axes = [2], combiner = "max"}
    %across = window(%lines) {axes = [1], sizes = [5], strides = [1], dilations = [2]}
    %y = reduce(%across) {axes = [2], combiner = "max"}
    return y = %y })"));
}

TEST(SplitReductions, LeavesANarrowWindow) {
  EXPECT_TRUE(leaves(split_reductions, R"(graph(%x: float32[12, 20]) {
    %w = window(%x) {axes = [0, 1], sizes = [3, 3], strides = [1, 1], dilations = [1, 1]}
    %y = reduce(%w) {axes = [2, 3], combiner = "max"}
    return y = %y })"));
}

TEST(SplitReductions, CutsALongAxisIntoRuns) {
  EXPECT_TRUE(rewrites(split_reductions, R"(graph(%x: float32[1, 1000, 100]) {
    %y = reduce(%x) {axes = [0, 1], combiner = "add"}
    return y = %y })",
                       R"(graph(%x: float32[1, 1000, 100]) {
    %runs = reshape(%x) {shape = [1, 8, 125, 100]}
    %parts = reduce(%runs) {axes = [0, 2], combiner = "add"}
    %kept = reshape(%parts) {shape = [1, 8, 1, 100]}
    %total = reduce(%kept) {axes = [1], combiner = "add"}
    %y = reshape(%total) {shape = [100]}
    return y = %y })",
                       kRounding));
}

TEST(SplitReductions, LeavesManyResultsAndNarrowFloats) {
  EXPECT_TRUE(leaves(split_reductions, R"(graph(%x: float32[100, 1000], %h: float16[1000, 100]) {
    %y = reduce(%x) {axes = [1], combiner = "add"}
    %z = reduce(%h) {axes = [0], combiner = "add"}
    return y = %y, z = %z })"));
}

}  // namespace
}  // namespace kiln::passes
