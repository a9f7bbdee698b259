#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A concat that starts with all the parts of an earlier one takes that one in their place. A value can live in only
/// one concat, but that concat can live in the next: so a list that grows layer by layer is never copied.
Graph nest_concats(const Graph& graph);

}  // namespace kiln::passes
