// Exporters often leave a batch unnamed, so that in the state it is a symbol of its own. This finds what it stands for.
#pragma once

#include <map>

#include "ir/graph.h"

namespace kiln::passes {

/// From the position of an output to that of the input which it feeds.
using Pairs = std::map<int, int>;
/// From a symbol of the state to a size, or to an extent that the caller gives.
using Ties = std::map<Dim, Dim, DimOrder>;

Ties find_ties(const Graph& graph, const Pairs& pairs);
Dim tied(const Dim& dim, const Ties& ties);

}  // namespace kiln::passes
