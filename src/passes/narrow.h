#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Computes only the part of a value that slices further on take from it. A classifier that reads one token needs no
/// other after its last attention's keys and values.
Graph narrow(const Graph& graph);

}  // namespace kiln::passes
