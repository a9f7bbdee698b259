// Elementwise arithmetic that takes more than one primitive.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value is_negative(Value x);
/// Whether a float is neither infinite nor NaN.
Value is_finite(Value x);
/// -1 or 1; a zero or a NaN stays as it is.
Value sign(Value x);
/// In the type of `base`, which may be an integer, whatever that of `exponent`.
Value power(Value base, Value exponent);
/// The remainder that has the sign of the divisor, as in Python.
Value floor_mod(Value x, Value divisor);
/// The quotient, rounded down. For floats it is the rounded quotient that is rounded down.
Value floor_divide(Value x, Value divisor);

}  // namespace kiln::ops
