// Functions of floats that are formulas over the primitive ones. Each gives the type of its operands.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value is_infinite(Value x);
/// True of -0 too.
Value sign_bit(Value x);

/// The angle of the point (x, y), from -pi to pi.
Value atan2(Value y, Value x);

/// `1 - erf(x)`, without the cancellation.
Value erfc(Value x);
Value erfinv(Value x);

/// The logarithm of the magnitude of the gamma function, and its derivative.
Value lgamma(Value x);
Value digamma(Value x);

}  // namespace kiln::ops
