// Parts of normalisations. Each computes in the type of its operand, and keeps the axes that it reduces.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Of the whole population: the divisor is the number of elements.
Value variance(Value x, const Ints& axes);

/// The factor that gives `x` a mean square of one.
Value inverse_root_mean_square(Value x, const Ints& axes, double epsilon);

/// Composite `log_softmax {axes}`.
Value log_softmax(Value x, const Ints& axes);

}  // namespace kiln::ops
