// Products of single bits.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A contraction of two tensors that are known to hold only 0 and 1 packs both into words, and counts their common
/// bits. So does one of signs with weights of 1 and -1. A sign of 0 counts as 0, and one of NaN gives NaN.
Graph use_bit_products(const Graph& graph);

}  // namespace kiln::passes
