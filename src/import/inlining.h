// Calling a finished graph from one that is being built.
#pragma once

#include "import/draft.h"

namespace kiln {

/// Adds the nodes of `callee` to `draft`, with the extents of `operands` for its symbols, and gives its outputs. There
/// is an operand for each input. Branches that those extents decide are folded. The callee may be a
/// region, and use symbols that `draft` sees.
Values call_graph(Draft& draft, const Graph& callee, const Values& operands);

}  // namespace kiln
