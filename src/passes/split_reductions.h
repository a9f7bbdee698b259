#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Reduces in two steps where that is faster. A wide pooling goes an axis at a time. A large tensor with few results is
/// reduced a part at a time, so that threads can share it and memory is read in order. A sum's rounding changes.
Graph split_reductions(const Graph& graph);

}  // namespace kiln::passes
