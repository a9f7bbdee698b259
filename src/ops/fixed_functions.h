// Real functions in the arithmetic of ops/fixed_point.h. An operand has `integer_bits` between its sign and its point,
// in a `width` of 16 or 32 bits. A result has that width and no integer bits, so one is its greatest number.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// For numbers that are not positive.
Value fixed_exp(Value x, int integer_bits, int width);
Value fixed_sigmoid(Value x, int integer_bits, int width);
Value fixed_tanh(Value x, int integer_bits, int width);
/// `1 / (1 + x)`, for an `x` from zero to one that has no integer bits.
Value fixed_inverse_of_one_plus(Value x, int width);

/// One over the root of a 32-bit whole number, as the mantissa and the exponent that `rescale` takes.
struct InverseRoot {
  Value mantissa;
  Value exponent;
};
InverseRoot fixed_inverse_root(Value x);

}  // namespace kiln::ops
