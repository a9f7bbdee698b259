// Getting an operand into the form that a formula wants.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `x` in its `compute_type`. Fails unless it is a float.
Value widened(Value x);
/// A tensor of one element as a scalar: exporters often give it a rank of one.
Value as_scalar(Value x);
/// All the elements, as a vector.
Value flattened(Value x);
/// Fails unless `x` has at least that rank.
void expect_rank(Value x, std::int64_t least);

}  // namespace kiln::ops
