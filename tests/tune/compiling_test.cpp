#include "tune/compiling.h"

#include <gmock/gmock.h>

#include "ops/registry.h"
#include "support/lowering.h"
#include "support/text.h"

namespace kiln::tune {
namespace {

const auto kCarryOn = [] {};

/// A product, and the sums of its rows.
Graph product_and_sums(const std::string& rows) {
  return with_weights(cat("graph(%x: float32[", rows, R"(, 256], %w: float32[256, 96]) {
    %y = matmul(%x, %w) from "product"
    %sums = reduce(%x) {combiner = "add", axes = [1]} from "sums"
    return y = %y, sums = %sums
  })"));
}

std::vector<Decision> decisions_of(const Graph& graph, const Sizes& sizes) {
  const Subject subject{graph, find_target("host"), {}, random_inputs(graph, sizes), 1};
  return compiling_builder(subject)({}, kCarryOn).decisions;
}

TEST(Compiling, OnlyDecisionsThatShapeTheCodeAreOfferedAndTheirKeysHoldNoNames) {
  const std::vector<Decision> decisions = decisions_of(product_and_sums("batch"), {{"batch", 5}});
  const auto is_tile = [](const Decision& decision) { return decision.key.starts_with("tile"); };
  ASSERT_EQ(std::ranges::count_if(decisions, is_tile), 1);  // the sums' tile loses to a row reduction
  EXPECT_EQ(decisions[0].key, decisions_of(product_and_sums("rows"), {{"rows", 5}})[0].key);
  EXPECT_NE(decisions[0].key, decisions_of(product_and_sums("5"), {})[0].key);
}

TEST(Compiling, EveryOptionGivesTheDefaultsOutputsAndOtherOutputsAreNoticed) {
  const Graph graph = product_and_sums("50");
  Subject subject{graph, find_target("host"), {}, random_inputs(graph), 1};
  const Builder builder = compiling_builder(subject);
  for (const Decision& decision : builder({}, kCarryOn).decisions) {
    for (const std::string& option : decision.options)
      EXPECT_TRUE(builder({{decision.key, option}}, kCarryOn).right) << option << " for " << decision.key;
  }
  subject.inputs = random_inputs(graph, {}, 1);
  EXPECT_FALSE(builder({}, kCarryOn).right);
}

}  // namespace
}  // namespace kiln::tune
