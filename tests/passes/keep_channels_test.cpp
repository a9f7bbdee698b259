#include "passes/keep_channels.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(KeepChannels, SumsEachChannelAndThenEachGroup) {
  EXPECT_TRUE(rewrites(keep_channels, R"(graph(%x: float32[n, h, 6]) {
    %image = transpose(%x) {permutation = [0, 2, 1]}
    %rows = reshape(%image) {shape = [n, 2, 3*h]}
    %e = exp(%rows)
    %y = reduce(%e) {axes = [2], combiner = "add"}
    return y = %y })",
                       R"(graph(%x: float32[n, h, 6]) {
    %image = transpose(%x) {permutation = [0, 2, 1]}
    %e = exp(%image)
    %channels = reduce(%e) {axes = [2], combiner = "add"}
    %groups = reshape(%channels) {shape = [n, 2, 3]}
    %y = reduce(%groups) {axes = [2], combiner = "add"}
    return y = %y })",
                       1e-6));
}

TEST(KeepChannels, LeavesRowsThatCutAChannelAndOperandsThatVaryAlongARow) {
  EXPECT_TRUE(leaves(keep_channels, R"(graph(%x: float32[1, 4, 6], %along: float32[12]) {
    %image = transpose(%x) {permutation = [0, 2, 1]}
    %cut = reshape(%image) {shape = [1, 4, 6]}
    %y = reduce(%cut) {axes = [2], combiner = "add"}
    %rows = reshape(%image) {shape = [1, 2, 12]}
    %wide = broadcast(%along) {shape = [1, 2, 12]}
    %z = add(%rows, %wide)
    return y = %y, z = %z })"));
}

}  // namespace
}  // namespace kiln::passes
