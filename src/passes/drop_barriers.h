#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Barriers have done their work once no pass is left that merges nodes. In lowering each would cost a copy.
Graph drop_barriers(const Graph& graph);

}  // namespace kiln::passes
