// Small random graphs, to find what nobody thought to test.
#pragma once

#include "support/differential.h"

namespace kiln {

struct RandomGraph {
  Graph graph;
  /// Two sets of inputs, with different sizes for any symbols. The second may fail one of the graph's checks.
  std::vector<Tensors> calls;
};

/// The graph is well conditioned on its inputs, so any difference from the interpreter is a fault.
RandomGraph random_graph(std::uint64_t seed);

}  // namespace kiln
