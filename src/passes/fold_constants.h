// Constant folding.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Computes the small values that depend only on small constants. It never writes out a broadcast, an iota or a
/// dequantisation, and what fails is left to fail at run time. Larger values are left for lowering, as weights.
Graph fold_constants(const Graph& graph);

}  // namespace kiln::passes
