// Activations that are made of those in nonlinearities.h, and the shrinking ones.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// SELU, with the constants that make it self-normalising.
Value standard_selu(Value x);
Value hard_swish(Value x);
Value mish(Value x);
Value celu(Value x, double alpha);
Value log_sigmoid(Value x);
/// `softplus(beta * x) / beta`, but `x` itself where `beta * x` exceeds `threshold`.
Value scaled_softplus(Value x, double beta, double threshold);
/// The first half along `axis`, times the sigmoid of the second.
Value glu(Value x, std::int64_t axis);

/// Both are zero within `limit` of zero. Beyond it the hard one is `x`, and the soft one `limit` nearer to zero.
Value hard_shrink(Value x, double limit);
Value soft_shrink(Value x, double limit);
Value tanh_shrink(Value x);

}  // namespace kiln::ops
