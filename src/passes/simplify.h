// Local rewrites that keep every value.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Merges chains of views and of pads, moves broadcasts and reshapes after the maps that use them, drops what changes
/// nothing, and turns a gather of evenly spaced rows into a slice. There is no fast-math: only a cube, which becomes
/// two products, and the `erf` or `tanh` of a quotient by a constant may round differently.
Graph simplify(const Graph& graph);

}  // namespace kiln::passes
