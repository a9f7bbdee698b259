#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// Cuts a product whose sum is long into products of shorter sums, and adds those up. A tile keeps its
/// whole sum in registers, so this is what lets both operands stay in the cache. It changes the rounding.
Graph split_sums(const Graph& graph, const Target& target);

}  // namespace kiln::passes
