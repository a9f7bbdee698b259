#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Where a loop takes each row of a table in turn and multiplies it by what never changes, multiplies the whole table
/// before the loop. A recurrent layer that a framework saved as a loop then reads its input weights once, and not in
/// every step.
Graph hoist_products(const Graph& graph);

}  // namespace kiln::passes
