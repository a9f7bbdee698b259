// Weights that take fewer bits than the numbers they stand for.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A weight that is dequantised or widened, and then multiplied or gathered from, is stored as its codes and unpacked
/// in registers. 4-bit integers go two to a byte. The summed axis is split into blocks that share their scales. The
/// numbers stay the same. It must be the last pass.
Graph keep_weights_narrow(const Graph& graph);

}  // namespace kiln::passes
