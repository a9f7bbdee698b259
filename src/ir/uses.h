#pragma once

#include <vector>

#include "ir/graph.h"

namespace kiln {

/// For each node, how many operands and outputs are results of it.
std::vector<int> count_uses(const Graph& graph);

}  // namespace kiln
