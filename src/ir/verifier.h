// The rules that a whole graph must keep.
#pragma once

#include "ir/graph.h"

namespace kiln {

/// Fails, naming the node, unless: every node has the types that its op gives it; every symbol is an extent of an input
/// or is defined once, before its uses; names in the signature are distinct; an aliased output has its input's type,
/// and that input to itself.
void verify(const Graph& graph);

}  // namespace kiln
