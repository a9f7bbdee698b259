// The plain interpreter: the oracle that compiled code is tested against, and the constant folder.
//
// It differs from compiled code only where the ops leave a choice: floats are summed in double, and denormals are kept.
#pragma once

#include <vector>

#include "ir/graph.h"
#include "ir/tensor.h"

namespace kiln {
namespace routines {
class Peers;
}

/// Runs every node of `graph`. Inputs and outputs are in its order; an aliased input is not overwritten. One
/// rank's share of a graph needs `peers`.
std::vector<Tensor> interpret(const Graph& graph, const std::vector<Tensor>& inputs, routines::Peers* peers = nullptr);

/// Computes a value that depends on no input and no symbol, running only its ancestors.
Tensor evaluate(Value value);

}  // namespace kiln
