// Products for tensor cores.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A float32 product of operands that were both widened from one type of 16 bits takes them as they were. It still sums
/// in float32, so the numbers stay the same.
Graph use_half_products(const Graph& graph);

}  // namespace kiln::passes
