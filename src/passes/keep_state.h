// Declaring that some of a graph's outputs are its next inputs.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "ir/graph.h"

namespace kiln::passes {

/// The name of an output, and that of the input that it goes to.
using StateNames = std::vector<std::pair<std::string, std::string>>;

/// `graph`, with each of those outputs marked as state, and aliased to its input if they have one type. It still has
/// the ports and computes them, so that passes and the interpreter need not know of state. Fails if a pair does not
/// fit.
Graph keep_state(const Graph& graph, const StateNames& names);

}  // namespace kiln::passes
