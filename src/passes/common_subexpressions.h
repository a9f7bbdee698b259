// Common subexpression elimination.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Merges nodes that have the same op, operands and attributes into the first of them. Small constants are the same if
/// their bits are; large ones only if they are the same bytes in memory, so they are never read.
Graph merge_common_subexpressions(const Graph& graph);

}  // namespace kiln::passes
