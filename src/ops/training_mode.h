// Layers that work one way in training and another in inference. Each computes in `compute_type`.
#pragma once

#include "ops/random.h"

namespace kiln::ops {

/// Which elements of a tensor of that shape a dropout keeps.
Value dropout_mask(const Words& key, const Shape& shape, double rate);
/// Composite `dropout(x, key...) {rate}`: zero outside that mask, and within it `x / (1 - rate)`.
Value dropout(Value x, const Words& key, double rate);

/// Composite `training_batch_norm(x, scale, bias, mean, variance) {epsilon, momentum}`. It normalises with the
/// statistics of `x`. The running ones that it is given are for the two functions below.
Value training_batch_norm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon,
                          double momentum);
bool is_training_batch_norm(const Node& node);

/// A running mean and variance, moved by `momentum` towards those of the batch `x`, as PyTorch moves them.
Values moved_statistics(Value x, Value mean, Value variance, double momentum);

/// What stands in inference for a node like `node`, on `operands`. Null if that is the same as in training.
Value for_inference(const Node& node, const Values& operands);

}  // namespace kiln::ops
