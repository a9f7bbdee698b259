// From composites to primitives.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace kiln::passes {

/// Replaces each composite with its body, until only primitives are left.
Graph expand_composites(const Graph& graph);

using NodeTest = std::function<bool(const Node&)>;
Graph expand_composites_but(const Graph& graph, const NodeTest& stays);

}  // namespace kiln::passes
