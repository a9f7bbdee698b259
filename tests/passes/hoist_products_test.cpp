#include "passes/hoist_products.h"

#include "ops/registry.h"
#include "passes/expect.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

constexpr std::string_view kRow = "%row = gather(%x, %i)";
constexpr std::string_view kProduct = R"(%p = contract(%row, %w) {spec = "bk,kn->bn"})";
constexpr std::string_view kCounted = "%again = less(%next, %limit)";

/// A loop over the `rows` of %x. Its `work` makes %p, which is added to the state %h, and then %again.
std::string loop(std::string_view rows, std::string_view limit, const std::vector<std::string_view>& work) {
  const std::string tables = cat("%x: float32[", rows, ", 3, 3], %w: float32[3, 3]");
  return cat("graph(%h: float32[3, 3], ", tables, R"() {
    %zero = constant {value = int64[] [0]}
    %end = dimension {value = )",
             limit, R"(}
    %start = less(%zero, %end)
    %count, %y = while(%start, %zero, %h, %x, %w) {defines = [],
      body = graph(%i: int64[], %h: float32[3, 3], )",
             tables, R"() {
        %one = constant {value = int64[] [1]}
        %next = add(%i, %one)
        %limit = dimension {value = )",
             limit, "}\n", join(work, "\n"), R"(
        %sum = add(%h, %p)
        %state = tanh(%sum)
        return %again, %next, %state }}
    return y = %y })");
}

testing::AssertionResult hoists(const std::string& text, std::size_t products = 1) {
  const Graph before = ops::parse(text);
  const Graph after = hoist_products(before);
  const std::size_t outside = on_activations(after, Primitive::kContract).size();
  if (outside != products) return testing::AssertionFailure() << outside << " products are outside the loop";
  return equivalent(before, after, 1e-5);
}

TEST(HoistProducts, MultipliesAllRowsBeforeTheLoop) {
  EXPECT_TRUE(hoists(loop("5", "5", {kRow, kProduct, kCounted})));
  EXPECT_TRUE(hoists(loop("n", "n", {kRow, kProduct, kCounted})));
}

TEST(HoistProducts, LeavesTheLoopOnlyWhatItStillReads) {
  const Graph graph = hoist_products(ops::parse(loop("5", "5", {kRow, kProduct, kCounted})));
  const Node& after = graph.outputs()[0].value.node();
  ASSERT_EQ(after.operands.size(), 4);
  EXPECT_TRUE(after.operands[3]->is(Primitive::kContract));
  EXPECT_TRUE(on_activations(after.attributes.region("body"), Primitive::kContract).empty());
}

TEST(HoistProducts, FollowsARowThroughViewsMapsAndEitherOperand) {
  EXPECT_TRUE(hoists(loop("n", "n",
                          {kRow, R"(
    %turned = transpose(%row) {permutation = [1, 0]}
    %scaled = mul(%turned, %w)
    %first = contract(%w, %scaled) {spec = "ak,kb->ab"}
    %total = contract(%first, %row) {spec = "ab,ab->a"}
    %wide = broadcast(%total) {shape = [3, 3]}
    %flat = reshape(%wide) {shape = [9]}
    %p = reshape(%flat) {shape = [3, 3]})",
                           kCounted}),
                     2));
}

TEST(HoistProducts, TakesASliceAtABoundCounterForARow) {
  EXPECT_TRUE(hoists(loop("n", "n",
                          {R"(bind(%i) {defines = [t]}
    %part = slice(%x) {starts = [n - 1 - t, 0, 0], steps = [1, 1, 1], shape = [1, 3, 3]}
    %row = reshape(%part) {shape = [3, 3]})",
                           kProduct, kCounted})));
}

TEST(HoistProducts, LeavesAProductWithTheState) {
  EXPECT_TRUE(hoists(loop("5", "5", {kRow, R"(%p = contract(%row, %h) {spec = "bk,kn->bn"})", kCounted}), 0));
}

TEST(HoistProducts, LeavesAProductOfRowsAtDifferentPlaces) {
  constexpr std::string_view kWork = R"(%back = neg(%i)
    %other = gather(%x, %back)
    %p = contract(%row, %other) {spec = "bk,kn->bn"})";
  EXPECT_TRUE(hoists(loop("5", "5", {kRow, kWork, kCounted}), 0));
}

TEST(HoistProducts, LeavesALoopThatMayNotUseEveryRow) {
  EXPECT_TRUE(hoists(loop("50", "2", {kRow, kProduct, kCounted}), 0));
  constexpr std::string_view kStops = R"(%total = reduce(%h) {combiner = "add", axes = [0, 1]}
    %wants = cast(%total) {to = bool}
    %may = less(%next, %limit)
    %again = and(%may, %wants))";
  EXPECT_TRUE(hoists(loop("5", "5", {kRow, kProduct, kStops}), 0));
}

TEST(HoistProducts, LeavesAViewThatACheckInTheBodyGuards) {
  constexpr std::string_view kWork = R"(check {zero = min(n - 4, 0), message = "too short", values = []}
    %part = slice(%x) {starts = [3, 0, 0], steps = [1, 1, 1], shape = [1, 3, 3]}
    %p = contract(%row, %part) {spec = "bk,akn->bn"})";
  EXPECT_TRUE(hoists(loop("n", "n", {kRow, kWork, kCounted}), 0));
}

}  // namespace
}  // namespace kiln::passes
