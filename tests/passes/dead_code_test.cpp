#include "passes/dead_code.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(DeadCode, DropsUnusedNodesButNoInput) {
  EXPECT_TRUE(rewrites(remove_dead_code, R"(graph(%x: float32[2], %unused: int8[]) {
    %a = exp(%x)
    %b = neg(%a)
    %y = abs(%x)
    return y = %y })",
                       R"(graph(%x: float32[2], %unused: int8[]) {
    %y = abs(%x)
    return y = %y })"));
}

TEST(DeadCode, KeepsTheFirstOfEachCheckThatCanFail) {
  EXPECT_TRUE(rewrites(remove_dead_code, R"(graph(%x: float32[n, m]) {
    check {zero = 0, message = "never", values = []}
    check {zero = n - m, message = "first", values = []}
    %y = abs(%x)
    check {zero = n - m, message = "again", values = []}
    check {zero = m - n, message = "negated", values = []}
    check {zero = n - 3, message = "other", values = []}
    return y = %y })",
                       R"(graph(%x: float32[n, m]) {
    check {zero = n - m, message = "first", values = []}
    %y = abs(%x)
    check {zero = n - 3, message = "other", values = []}
    return y = %y })"));
}

TEST(DeadCode, KeepsWhatDefinesASymbolThatIsUsed) {
  EXPECT_TRUE(rewrites(remove_dead_code, R"(graph(%mask: bool[4], %size: int64[]) {
    %found = compact(%mask) {defines = [count]}
    %unused = compact(%mask) {defines = [other]}
    %positive = abs(%size)
    bind(%positive) {defines = [checked]}
    bind(%positive) {defines = [idle]}
    check {zero = min(9 - checked, 0), message = "too large", values = []}
    %y = dimension {value = count}
    return y = %y })",
                       R"(graph(%mask: bool[4], %size: int64[]) {
    %found = compact(%mask) {defines = [count]}
    %positive = abs(%size)
    bind(%positive) {defines = [checked]}
    check {zero = min(9 - checked, 0), message = "too large", values = []}
    %y = dimension {value = count}
    return y = %y })"));
}

TEST(DeadCode, KeepsASymbolThatOnlyARegionUses) {
  EXPECT_TRUE(leaves(remove_dead_code, R"(graph(%c: bool[], %mask: bool[4]) {
    %found = compact(%mask) {defines = [count]}
    %y: int64[] = if(%c) {
      then = graph() { %0 = dimension {value = count} return %0 },
      else = graph() { %0 = dimension {value = 0} return %0 }}
    return y = %y })"));
}

TEST(DeadCode, KeepsAnUnusedBranchOnlyForItsChecks) {
  EXPECT_TRUE(rewrites(remove_dead_code, R"(graph(%c: bool[], %x: float32[n]) {
    %a: float32[n] = if(%c, %x) {
      then = graph(%0: float32[n]) { return %0 }, else = graph(%0: float32[n]) { return %0 }}
    %b: float32[n] = if(%c, %x) {
      then = graph(%0: float32[n]) { check {zero = n - 3, message = "no", values = []} return %0 },
      else = graph(%0: float32[n]) { %1 = exp(%0) return %0 }}
    return y = %x })",
                       R"(graph(%c: bool[], %x: float32[n]) {
    %b: float32[n] = if(%c, %x) {
      then = graph(%0: float32[n]) { check {zero = n - 3, message = "no", values = []} return %0 },
      else = graph(%0: float32[n]) { return %0 }}
    return y = %x })"));
}

}  // namespace
}  // namespace kiln::passes
