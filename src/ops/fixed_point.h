// The integer arithmetic of quantised kernels, as Jacob and others lay it down in "Quantization and training of neural
// networks for efficient integer-arithmetic-only inference". Every rounding is theirs, so results agree to the bit.
// Numbers are int64 tensors, whatever width they stand for.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// These four take any integer type.
Value shift_left(Value x, Value bits);
Value shift_left(Value x, int bits);
Value shift_right(Value x, Value bits);
Value shift_right(Value x, int bits);

/// Divides by a power of two. Halves round away from zero.
Value rounding_shift(Value x, Value bits);
Value rounding_shift(Value x, int bits);
/// `a * b`, less that many low bits. Halves round up.
Value fixed_product(Value a, Value b, int bits = 31);
/// Clamps to a signed integer of that width.
Value saturate(Value x, int width);
/// How many bits a positive number takes.
Value bit_length(Value x);

/// A real factor, as `mantissa * 2^(exponent - 31)`. The magnitude of the mantissa is from 2^30 up to 2^31, or zero.
struct Multiplier {
  static Multiplier of(double factor);
  /// The upper half of the mantissa, rounded.
  std::int64_t short_mantissa() const;

  std::int64_t mantissa = 0;
  int exponent = 0;
};

/// A 32-bit `x` times a multiplier. It rounds twice: after the mantissa, and after a negative exponent.
Value rescale(Value x, Value mantissa, Value exponent);
Value rescale(Value x, double factor);
/// With one factor, or one for each position along the last axis.
Value rescale(Value x, const std::vector<double>& factors);
/// The same numbers from an int32 `x`, but as int32 if the factors are small enough for that to be faster. If the
/// result `is_rectified` later, its negative elements may be one too great.
Value rescale_narrow(Value x, const std::vector<double>& factors, bool is_rectified);
/// `rescale(x << bits, factor)` as int32, for an int32 `x` that is less than 2^9 from zero, from 11 to 20 `bits`, and a
/// factor of at most a half.
Value rescale_shifted(Value x, int bits, double factor);
/// `rescale` for a 48-bit `x`, which leaves room for only the short mantissa. It rounds once.
Value rescale_wide(Value x, const std::vector<double>& factors);

}  // namespace kiln::ops
