#include "passes/narrow.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(Narrow, ComputesOnlyTheRowsThatAreTaken) {
  EXPECT_TRUE(rewrites(narrow, R"(graph(%x: float32[8, 3], %w: float32[3, 3]) {
    %p = contract(%x, %w) {spec = "mk,kn->mn"}
    %e = exp(%p)
    %s = add(%e, %p)
    %y = slice(%s) {starts = [2, 0], steps = [1, 1], shape = [1, 3]}
    %z = slice(%p) {starts = [4, 0], steps = [1, 1], shape = [1, 3]}
    return y = %y, z = %z })",
                       R"(graph(%x: float32[8, 3], %w: float32[3, 3]) {
    %rows = slice(%x) {starts = [2, 0], steps = [1, 1], shape = [3, 3]}
    %p = contract(%rows, %w) {spec = "mk,kn->mn"}
    %first = slice(%p) {starts = [0, 0], steps = [1, 1], shape = [1, 3]}
    %e = exp(%first)
    %again = slice(%p) {starts = [0, 0], steps = [1, 1], shape = [1, 3]}
    %y = add(%e, %again)
    %z = slice(%p) {starts = [2, 0], steps = [1, 1], shape = [1, 3]}
    return y = %y, z = %z })"));
}

TEST(Narrow, LeavesAValueThatIsNeededWhole) {
  EXPECT_TRUE(leaves(narrow, R"(graph(%x: float32[8]) {
    %e = exp(%x)
    %y = slice(%e) {starts = [2], steps = [1], shape = [1]}
    return y = %y, e = %e })"));
}

TEST(Narrow, StopsAtAReshapeThatSplitsTheAxis) {
  EXPECT_TRUE(leaves(narrow, R"(graph(%x: float32[8]) {
    %e = exp(%x)
    %r = reshape(%e) {shape = [4, 2]}
    %y = slice(%r) {starts = [1, 0], steps = [1, 1], shape = [1, 2]}
    return y = %y })"));
}

TEST(Narrow, LeavesASliceThatGoesBackwards) {
  EXPECT_TRUE(leaves(narrow, R"(graph(%x: float32[8]) {
    %e = exp(%x)
    %y = slice(%e) {starts = [2], steps = [-1], shape = [2]}
    return y = %y })"));
}

}  // namespace
}  // namespace kiln::passes
