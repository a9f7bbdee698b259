// Activation functions that are plain formulas and no composites. Each computes in the type of its operand.
#pragma once

#include "ops/activations.h"

namespace kiln::ops {

/// `x`, but `negative` where it is not above zero. So the slope at zero is that one's, as in PyTorch.
Value rectified(Value x, Value negative);
Value leaky_relu(Value x, double slope);
Value elu(Value x, double alpha);
Value selu(Value x, double alpha, double gamma);
Value thresholded_relu(Value x, double threshold);
Value hard_sigmoid(Value x, double slope, double offset);
Value softsign(Value x);
Value swish(Value x, double alpha = 1);
/// GELU as the hyperbolic tangent approximates it.
Value tanh_gelu(Value x);

}  // namespace kiln::ops
