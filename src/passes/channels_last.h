// Choosing the order of axes.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Sinks transposes through maps, pads, concats, slices, reductions and reshapes. The one that ends a convolution or a
/// pool then meets the one that starts the next, they cancel, and all between them works with channels last.
///
/// A connected part of the graph is left as it is if more tensors would have to be transposed than before. Transposes
/// of weights, and those that move only unit axes, cost nothing.
Graph channels_last(const Graph& graph);

}  // namespace kiln::passes
