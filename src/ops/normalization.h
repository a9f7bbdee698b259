// Normalisations. Each computes in `compute_type`.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Composite `softmax {axes}`: positive, and summing to one over `axes`.
Value softmax(Value x, const Ints& axes);

/// Composite `standardize {axes, epsilon}`: mean 0 and variance 1 over `axes`. The core of layer, instance and group
/// normalisation.
Value standardize(Value x, const Ints& axes, double epsilon);

/// Composite `batch_norm {epsilon}`, with stored statistics. The vectors run along axis 1 of `x`.
Value batch_norm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon);

bool is_batch_norm(const Node& node);

/// A vector, reshaped to broadcast along axis 1 of `x`.
Value per_channel(Value vector, Value x);

}  // namespace kiln::ops
