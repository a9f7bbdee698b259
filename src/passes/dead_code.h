// Dead code elimination.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Keeps only what an output, a check or a collective needs, through values or through symbols. A check stays unless it
/// cannot fail, or an earlier one asks the same. Inputs always stay.
Graph remove_dead_code(const Graph& graph);
/// The same for what a pass has just built, which it copies only if it must.
Graph pruned(Graph graph);

}  // namespace kiln::passes
