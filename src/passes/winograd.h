// Convolutions with fewer multiplications.
#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// Computes float32 convolutions over one or two axes, with three taps along each and a stride of one, by Winograd's
/// F(4,3), F(3,3) or F(2,3), where that is estimated to be faster on `target`.
///
/// It is exact in real arithmetic. In floats the error of each output follows the largest input of its tile, and a NaN
/// or an infinity in the input may make NaN of every output in the tiles that read it.
Graph use_winograd(const Graph& graph, const Target& target);

}  // namespace kiln::passes
