// Pruned weights.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// A float32 product with a weight that is mostly zeros becomes a sparse one, where that is estimated to be faster.
/// A row of the other operand that is not all finite still gives no finite result.
Graph sparsify(const Graph& graph, const Target& target);

}  // namespace kiln::passes
