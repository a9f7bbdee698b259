// The formats of the floats that have at most 8 bits.
#pragma once

#include <cstdint>

#include "support/dtype.h"

namespace kiln {

/// A code is a sign, an exponent and a mantissa, with subnormals as in IEEE 754. The formats differ in what they spend
/// on infinity and NaN.
struct SmallFloat {
  DType dtype;
  int mantissa_bits;
  int bias;
  std::uint8_t sign;      // its bit
  std::uint8_t largest;   // the code of the greatest finite number
  std::uint8_t overflow;  // what a greater one becomes: infinity, or else NaN, or else the greatest
  std::uint8_t nan;       // what NaN becomes: -0 if there is none

  bool has_nan() const { return overflow != largest; }
  bool has_infinity() const { return has_nan() && overflow != nan; }
  bool has_negative_zero() const { return overflow != sign; }
  /// Such a format has no sign, zero or subnormals. What is not positive becomes NaN, and ties round up.
  bool is_power_of_two() const { return mantissa_bits == 0; }
  /// The exponent of the least subnormal.
  int least_exponent() const { return 1 - bias - mantissa_bits; }

  /// Bits above the sign are ignored.
  double decode(std::uint8_t code) const;
  /// Rounds to nearest, and ties to even.
  std::uint8_t encode(double value) const;
};

/// Null unless `dtype` is such a float.
const SmallFloat* small_float(DType dtype);

}  // namespace kiln
