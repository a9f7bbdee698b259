#include "passes/nest_concats.h"

#include "passes/expect.h"

namespace kiln::passes {
namespace {

TEST(NestConcats, TakesTheLongestStartThatExists) {
  EXPECT_TRUE(rewrites(nest_concats, R"(graph(%a: float32[2], %b: float32[n], %c: float32[3]) {
    %two = concat(%a, %b) {axis = 0}
    %three = concat(%a, %b, %c) {axis = 0}
    %five = concat(%a, %b, %c, %a, %c) {axis = 0}
    return two = %two, five = %five })",
                       R"(graph(%a: float32[2], %b: float32[n], %c: float32[3]) {
    %two = concat(%a, %b) {axis = 0}
    %three = concat(%two, %c) {axis = 0}
    %five = concat(%three, %a, %c) {axis = 0}
    return two = %two, five = %five })"));
}

TEST(NestConcats, LeavesAnotherAxisOrOrder) {
  EXPECT_TRUE(leaves(nest_concats, R"(graph(%a: float32[2, 2], %b: float32[2, 2]) {
    %two = concat(%a, %b) {axis = 0}
    %across = concat(%a, %b, %a) {axis = 1}
    %swapped = concat(%b, %a, %b) {axis = 0}
    return two = %two, across = %across, swapped = %swapped })"));
}

}  // namespace
}  // namespace kiln::passes
