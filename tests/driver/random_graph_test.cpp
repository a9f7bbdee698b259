// KILN_SEEDS=0-5000 tries more graphs. KILN_SEEDS=17 tries one, and prints it first in case it crashes.
#include "support/random_graph.h"

#include <iostream>

#include "ir/printer.h"

namespace kiln {
namespace {

const std::vector<std::uint64_t> kSeeds = seeds(100);

class CompiledRandomGraph : public testing::TestWithParam<std::uint64_t> {};

TEST_P(CompiledRandomGraph, MatchesTheInterpreter) {
  const auto [graph, calls] = random_graph(GetParam());
  if (kSeeds.size() == 1) std::cout << to_string(graph) << std::flush;
  EXPECT_TRUE(matches_interpreter_on(graph, calls)) << "KILN_SEEDS=" << GetParam();
}

INSTANTIATE_TEST_SUITE_P(Seed, CompiledRandomGraph, testing::ValuesIn(kSeeds), testing::PrintToStringParamName());

}  // namespace
}  // namespace kiln
