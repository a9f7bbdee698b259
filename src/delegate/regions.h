// Handing parts of a graph to back ends.
#pragma once

#include <kiln_plugin.h>

#include "ir/graph.h"

namespace kiln::delegate {

/// `graph`, which has only primitives, with an external call for each region: matches of one back end that feed each
/// other. Loops and branches are left as they are.
Graph hand_over(const Graph& graph, const std::vector<const kiln_backend*>& backends);

}  // namespace kiln::delegate
