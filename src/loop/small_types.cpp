// No float32 subnormal is ever an operand or a result of float arithmetic that matters here, since a call flushes them.
#include "loop/small_types.h"

#include <cmath>

namespace kiln::loop {
namespace {

using enum DType;

// Of a float32.
constexpr int kMantissaBits = 23;
constexpr int kBias = 127;
constexpr int kLeastNormal = 1 << kMantissaBits;
constexpr int kInfinity = 0x7F80'0000;
constexpr int kNan = 0x7FC0'0000;

Expression minimum(Expression a, Expression b) { return native(Function::kMin, a, b); }
Expression maximum(Expression a, Expression b) { return native(Function::kMax, a, b); }

/// A code is the exponent of a float32, but the least stands for a subnormal.
Expression decode_power_of_two(Expression code) { return maximum(code << kMantissaBits, code.like(kLeastNormal / 2)); }

Expression decode_signed(Expression code, const SmallFloat& format) {
  const Expression magnitude = code & code.like(format.sign - 1);
  const Expression normal =
      (magnitude << (kMantissaBits - format.mantissa_bits)) + code.like((kBias - format.bias) << kMantissaBits);
  const Expression steps = magnitude.cast(kFloat32);
  const Expression subnormal = steps * steps.like(std::ldexp(1.0, format.least_exponent()));
  Expression bits = select(magnitude < code.like(1 << format.mantissa_bits), subnormal.bitcast(kInt32), normal);
  if (format.largest < format.sign - 1) bits = select(code.like(format.largest) < magnitude, code.like(kNan), bits);
  if (format.has_infinity()) bits = select(equal(magnitude, code.like(format.overflow)), code.like(kInfinity), bits);
  return bits | ((code & code.like(format.sign)) << (32 - bits_of(format.dtype)));
}

Expression encode_power_of_two(Expression bits, const SmallFloat& format) {
  const Expression finite = minimum(bits, bits.like(kInfinity));
  const Expression nearest = (finite + bits.like(kLeastNormal / 2)) >> kMantissaBits;
  const Expression code = select(bits < bits.like(kLeastNormal / 4 * 3), bits.like(0), nearest);
  return select(bits.like(0) < bits, code, bits.like(format.nan));
}

Expression encode_signed(Expression bits, const SmallFloat& format) {
  const Expression magnitude = bits & bits.like(0x7FFF'FFFF);
  const int dropped = kMantissaBits - format.mantissa_bits;
  const Expression to_even = (magnitude >> dropped) & bits.like(1);
  const Expression rounded = (magnitude + bits.like((1 << (dropped - 1)) - 1) + to_even) >> dropped;
  const Expression normal = rounded - bits.like((kBias - format.bias) << format.mantissa_bits);
  // Adding a float whose last place is the least subnormal leaves their number, rounded, in its low bits.
  const Expression anchor = bits.like((kBias + format.least_exponent() + kMantissaBits) << kMantissaBits);
  const Expression subnormal = (magnitude.bitcast(kFloat32) + anchor.bitcast(kFloat32)).bitcast(kInt32) - anchor;

  Expression code = select(magnitude < bits.like((kBias + 1 - format.bias) << kMantissaBits), subnormal, normal);
  code = select(bits.like(kInfinity) < magnitude, bits.like(format.nan), minimum(code, bits.like(format.overflow)));
  const Expression with_sign = code | ((bits >> 31) & bits.like(format.sign));
  return format.has_negative_zero() ? with_sign : select(equal(code, bits.like(0)), code, with_sign);
}

Expression low_bits(Expression x, DType dtype) { return x & x.like((1 << bits_of(dtype)) - 1); }

}  // namespace

Expression decode(Expression x, const SmallFloat& format) {
  const Expression code = x.bitcast(kUint8).cast(kInt32);
  const Expression bits = format.is_power_of_two() ? decode_power_of_two(code) : decode_signed(code, format);
  return (format.has_nan() ? select(equal(code, code.like(format.nan)), code.like(kNan), bits) : bits)
      .bitcast(kFloat32);
}

Expression encode(Expression x, const SmallFloat& format) {
  const Expression bits = x.bitcast(kInt32);
  const Expression code = format.is_power_of_two() ? encode_power_of_two(bits, format) : encode_signed(bits, format);
  return code.cast(kUint8).bitcast(format.dtype);
}

Expression extend_bits(Expression x) {
  const Expression bits = low_bits(x.bitcast(kInt8), x.dtype());
  const Expression sign = bits.like(is_signed_integer(x.dtype()) ? 1 << (bits_of(x.dtype()) - 1) : 0);
  return (bits ^ sign) - sign;
}

Expression keep_bits(Expression x, DType to) { return low_bits(x, to).bitcast(to); }

}  // namespace kiln::loop
