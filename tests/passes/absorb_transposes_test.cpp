#include "passes/absorb_transposes.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(AbsorbTransposes, WritesThoseOfOperandsIntoTheSpec) {
  EXPECT_TRUE(rewrites(absorb_transposes, R"(graph(%a: int8[2, 3, 4], %b: int8[5, 2]) {
    %l = transpose(%a) {permutation = [1, 2, 0]} from "left"
    %r = transpose(%b) {permutation = [1, 0]}
    %y = contract(%l, %r) {spec = "bmk,kn->bmn", to = int32} from "product"
    return y = %y, r = %r })",
                       R"(graph(%a: int8[2, 3, 4], %b: int8[5, 2]) {
    %r = transpose(%b) {permutation = [1, 0]}
    %y = contract(%a, %b) {spec = "kbm,nk->bmn", to = int32} from "left", "product"
    return y = %y, r = %r })"));
}

TEST(AbsorbTransposes, TransposesNothingForTheIdentity) {
  EXPECT_TRUE(rewrites(absorb_transposes, R"(graph(%a: float32[2, 2]) {
    %t = transpose(%a) {permutation = [0, 1]}
    %y = contract(%t, %a) {spec = "mk,kn->mn"}
    return y = %y })",
                       R"(graph(%a: float32[2, 2]) {
    %y = contract(%a, %a) {spec = "mk,kn->mn"}
    return y = %y })"));
}

TEST(AbsorbTransposes, WritesThatOfTheResultIntoTheSpec) {
  EXPECT_TRUE(rewrites(absorb_transposes, R"(graph(%a: float32[2, 3, 4, 5], %b: float32[5, 6]) {
    %p = contract(%a, %b) {spec = "abck,kn->abcn"}
    %y = transpose(%p) {permutation = [1, 2, 0, 3]}
    return y = %y })",
                       R"(graph(%a: float32[2, 3, 4, 5], %b: float32[5, 6]) {
    %y = contract(%a, %b) {spec = "abck,kn->bcan"}
    return y = %y })"));
}

TEST(AbsorbTransposes, LeavesAResultThatIsSharedOrWhoseLastAxisMoves) {
  EXPECT_TRUE(leaves(absorb_transposes, R"(graph(%a: float32[2, 3, 4], %b: float32[4, 5]) {
    %p = contract(%a, %b) {spec = "bmk,kn->bmn"}
    %y = transpose(%p) {permutation = [1, 0, 2]}
    %q = contract(%a, %b) {spec = "bmk,kn->bmn"}
    %z = transpose(%q) {permutation = [0, 2, 1]}
    return p = %p, y = %y, z = %z })"));
}

TEST(AbsorbTransposes, ReshapesWhereOnlyUnitAxesMove) {
  EXPECT_TRUE(rewrites(absorb_transposes, R"(graph(%x: float32[n, 1, 3]) {
    %y = transpose(%x) {permutation = [0, 2, 1]}
    %z = transpose(%x) {permutation = [2, 1, 0]}
    return y = %y, z = %z })",
                       R"(graph(%x: float32[n, 1, 3]) {
    %y = reshape(%x) {shape = [n, 3, 1]}
    %z = transpose(%x) {permutation = [2, 1, 0]}
    return y = %y, z = %z })"));
}

TEST(AbsorbTransposes, LeavesATransposeOfAnythingElse) {
  EXPECT_TRUE(leaves(absorb_transposes, R"(graph(%a: float32[2, 3, 4]) {
    %p = mul(%a, %a)
    %y = transpose(%p) {permutation = [1, 0, 2]}
    return y = %y })"));
}

}  // namespace
}  // namespace kiln::passes
