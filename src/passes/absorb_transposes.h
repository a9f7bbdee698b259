// Removing the transposes that need not be carried out.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Writes the transposes of a contraction's operands into its spec, and also that of its result, if nothing else uses
/// the result and its last axis stays last. A transpose that moves only unit axes becomes a reshape.
Graph absorb_transposes(const Graph& graph);

}  // namespace kiln::passes
