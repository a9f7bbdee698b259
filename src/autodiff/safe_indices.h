// A gradient never fails on an index. One that is out of range has failed the run already, unless its element was not
// needed, and so has no gradient.
#pragma once

#include "ir/graph.h"

namespace kiln::autodiff {

/// `operands` of a gather or a scatter, with the indices from `first` on counted from the start, and clamped.
Values with_safe_indices(Values operands, std::size_t first);

/// The same for a node that is computed again, if it is a gather of several elements.
Values operands_to_repeat(const Node& node, Values operands);

/// `region`, to be run again.
Graph region_to_repeat(const Graph& region);

}  // namespace kiln::autodiff
