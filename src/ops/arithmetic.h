// Elementwise arithmetic that takes more than one primitive.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value is_negative(Value x);
/// Whether a float is neither infinite nor NaN.
Value is_finite(Value x);
/// -1 or 1; a zero or a NaN stays as it is.
Value sign(Value x);
/// The magnitude of `x`, with the sign bit of `other`.
Value copy_sign(Value x, Value other);
/// In the type of `base`, whatever that of `exponent`. That of two integers is exact, and wraps as a product does.
Value power(Value base, Value exponent);
/// The remainder that has the sign of the divisor, as in Python.
Value floor_mod(Value x, Value divisor);
/// The quotient, rounded down. For floats it is the rounded quotient that is rounded down.
Value floor_divide(Value x, Value divisor);

/// `min_or_max` of two numbers, or the one that is not NaN.
Value extremum_of_numbers(Function min_or_max, Value a, Value b);
/// NumPy's `isclose`, in which `relative` is a share of `b`.
Value is_close(Value a, Value b, Value relative, Value absolute, bool equal_nan);

/// To whole numbers. An integer stays as it is.
Value truncate(Value x);
Value round_half_even(Value x);
Value round_half_away(Value x);
/// Applies `to_whole` at that many digits after the point, or if negative before it.
Value round_decimals(Value x, std::int64_t decimals, Value (*to_whole)(Value));

/// These compute in float64: so the squares of float32 do not overflow, and a power of the base gives a whole number.
Value hypot(Value a, Value b);
Value log2(Value x);
Value log10(Value x);

/// Of a float of 16 bits or more.
double greatest_finite(DType dtype);

}  // namespace kiln::ops
