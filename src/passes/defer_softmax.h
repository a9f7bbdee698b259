// Attention with one pass fewer over its scores.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Where a softmax weights the terms of a contraction, divides the contraction's result by the sum, and not each
/// weight. It sees through the guards that exporters put round a softmax for rows that are all masked. The sum before
/// the division can overflow where the quotient would not.
Graph defer_softmax(const Graph& graph);

}  // namespace kiln::passes
