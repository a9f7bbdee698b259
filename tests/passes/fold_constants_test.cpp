#include "passes/fold_constants.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(FoldConstants, FoldsChainsAndKeepsTheirOrigins) {
  EXPECT_TRUE(rewrites(fold_constants, R"(graph(%x: float32[2]) {
    %size = dimension {value = 4} from "shape"
    %real = cast(%size) {to = float32} from "cast"
    %both = broadcast(%real) {shape = [2]} from "cast"
    %c = constant {value = float32[2] [1.0, 2.0]}
    %sum = add(%c, %both) from "add"
    %y = mul(%x, %sum)
    return y = %y })",
                       R"(graph(%x: float32[2]) {
    %sum = constant {value = float32[2] [5.0, 6.0]} from "add", "cast"
    %y = mul(%x, %sum)
    return y = %y })"));
}

TEST(FoldConstants, AgreesWithRunningOnRemainders) {
  EXPECT_TRUE(rewrites(fold_constants, R"(graph() {
    %a = constant {value = float32[] [-5.5]}
    %b = constant {value = float32[] [3.0]}
    %y = rem(%a, %b)
    return y = %y })",
                       "graph() { %y = constant {value = float32[] [-2.5]} return y = %y }"));
}

TEST(FoldConstants, NeverExpandsABroadcastAnIotaOrADequantisation) {
  EXPECT_TRUE(leaves(fold_constants, R"(graph() {
    %c = constant {value = float32[2] [1.0, 2.0]}
    %wide = broadcast(%c) {shape = [3, 2]}
    %a = exp(%wide)
    %positions = iota {extent = 4}
    %b = reshape(%positions) {shape = [2, 2]}
    %stored = constant {value = int8[2] [1, 2]}
    %d = cast(%stored) {to = float32}
    return a = %a, b = %b, d = %d })"));
}

TEST(FoldConstants, LeavesLargeResultsAndLargeOperands) {
  EXPECT_TRUE(leaves(fold_constants, R"(graph() {
    %large = constant {value = float32[1025] [1.0]}
    %a = reduce(%large) {combiner = "add", axes = [0]}
    %c = constant {value = float32[40] [1.0]}
    %b = contract(%c, %c) {spec = "i,j->ij"}
    %huge = broadcast(%c) {shape = [1000000000, 40]}
    %d = reduce(%huge) {combiner = "add", axes = [0]}
    return a = %a, b = %b, d = %d })"));
}

TEST(FoldConstants, LeavesWhatMentionsASymbol) {
  EXPECT_TRUE(leaves(fold_constants, R"(graph(%x: float32[n]) {
    %a = dimension {value = n}
    %c = constant {value = float32[2] [1.0, 2.0]}
    %part = slice(%c) {starts = [min(n, 1)], steps = [1], shape = [1]}
    %b = neg(%part)
    return a = %a, b = %b })"));
}

TEST(FoldConstants, LeavesAFailureForTheRunThatReachesIt) {
  EXPECT_TRUE(leaves(fold_constants, R"(graph() {
    %table = constant {value = float32[2] [1.0, 2.0]}
    %index = constant {value = int64[] [2]}
    %y = gather(%table, %index)
    return y = %y })"));
}

TEST(FoldConstants, FoldsInsideALoopButNeverRunsIt) {
  EXPECT_TRUE(rewrites(fold_constants, R"(graph(%c: bool[]) {
    %start = constant {value = bool[] [0]}
    %y = while(%start, %start) {body = graph(%0: bool[]) {
      %1 = constant {value = bool[] [0]}
      %2 = not(%1)
      return %2, %0 }}
    return y = %y })",
                       R"(graph(%c: bool[]) {
    %start = constant {value = bool[] [0]}
    %y = while(%start, %start) {body = graph(%0: bool[]) {
      %1 = constant {value = bool[] [1]}
      return %1, %0 }}
    return y = %y })"));
}

TEST(FoldConstants, LeavesADrawOfRandomNumbers) {
  EXPECT_TRUE(leaves(fold_constants, R"(graph() { %y = entropy {routine = "entropy"} return y = %y })"));
}

}  // namespace
}  // namespace kiln::passes
