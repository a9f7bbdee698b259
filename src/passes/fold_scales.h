// Batch-norm folding, and its like.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Folds a constant factor or divisor of a contraction's result into the contraction's constant operand, if it varies
/// only along that operand's axes, and joins the constants added to the result into one bias. Reshapes, transposes and
/// biases may lie between, but no value on the way may have another use. New weights are expressions: only factors are
/// read. An operand that itself comes from such a contraction passes the factor on, as the keys of an attention do.
///
/// This reassociates: `(x·w + b) * s` becomes `x·(w * s) + b * s`, which rounds differently. So it is done only in
/// float32 and float64, and not where a factor is infinite or NaN, or a bias is large.
Graph fold_scales(const Graph& graph);

}  // namespace kiln::passes
