// From composites to primitives.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Replaces each composite with its body, until only primitives are left.
Graph expand_composites(const Graph& graph);

}  // namespace kiln::passes
