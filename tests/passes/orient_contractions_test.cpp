#include "passes/orient_contractions.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(OrientContractions, PutsTheColumnsLastInTheirOperand) {
  EXPECT_TRUE(rewrites(orient_contractions, R"(graph(%q: float32[4, 3], %k: float32[5, 3]) {
    %y = contract(%q, %k) {spec = "md,nd->mn"}
    return y = %y })",
                       R"(graph(%q: float32[4, 3], %k: float32[5, 3]) {
    %t = transpose(%k) {permutation = [1, 0]}
    %y = contract(%q, %t) {spec = "md,dn->mn"}
    return y = %y })"));
}

TEST(OrientContractions, PutsBatchAxesBeforeRows) {
  EXPECT_TRUE(rewrites(orient_contractions, R"(graph(%a: float32[4, 2, 3], %b: float32[2, 3, 5]) {
    %y = contract(%a, %b) {spec = "mgk,gkn->mgn"}
    return y = %y })",
                       R"(graph(%a: float32[4, 2, 3], %b: float32[2, 3, 5]) {
    %p = contract(%a, %b) {spec = "mgk,gkn->gmn"}
    %y = transpose(%p) {permutation = [1, 0, 2]}
    return y = %y })"));
}

TEST(OrientContractions, LeavesWeightsAndColumnsThatBothOperandsHave) {
  EXPECT_TRUE(leaves(orient_contractions, R"(graph(%a: float32[4, 2], %b: float32[4, 2]) {
    %w = constant {value = float32[3, 2] [1, 2, 3, 4, 5, 6]}
    %y = contract(%a, %w) {spec = "mk,nk->mn"}
    %z = contract(%a, %b) {spec = "nk,nk->n"}
    return y = %y, z = %z })"));
}

TEST(OrientContractions, LeavesADiagonalAndAResultWithNoColumns) {
  EXPECT_TRUE(leaves(orient_contractions, R"(graph(%a: float32[4, 2], %b: float32[3, 3, 2], %c: float32[1, 2]) {
    %y = contract(%a, %b) {spec = "mk,nnk->mn"}
    %s = contract(%a, %a) {spec = "mk,mk->"}
    %u = contract(%c, %c) {spec = "mk,nk->mn"}
    return y = %y, s = %s, u = %u })"));
}

}  // namespace
}  // namespace kiln::passes
