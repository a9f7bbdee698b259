// Convolutions with too few channels to fill a vector.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// Runs vectors along the lines of the image, where along the outputs of a group they would be half empty or worse.
Graph planar_convolutions(const Graph& graph, const Target& target);

}  // namespace kiln::passes
