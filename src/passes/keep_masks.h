#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Where a large tensor would be kept past a contraction only to be compared with a number, compares it at once and
/// keeps a bit for each element. That is all that the gradient of a ReLU needs.
Graph keep_masks(const Graph& graph);

}  // namespace kiln::passes
