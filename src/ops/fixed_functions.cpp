#include "ops/fixed_functions.h"

#include <cmath>
#include <numbers>

#include "ops/arithmetic.h"
#include "ops/fixed_point.h"
#include "ops/map.h"

namespace kiln::ops {
namespace {

/// Numbers of one width. A product has the integer bits of both its factors.
struct Fixed {
  Graph& graph;
  int width;

  Value whole(double raw) const { return scalar(graph, DType::kInt64, raw); }
  Value one() const { return whole(std::ldexp(1, width - 1) - 1); }
  /// A narrow constant is the rounding of the 32-bit one.
  Value of(double real, int integer_bits = 0) const {
    return whole(std::round(std::ldexp(std::round(std::ldexp(real, 31 - integer_bits)), width - 32)));
  }
  Value times(Value a, Value b) const { return fixed_product(a, b, width - 1); }
  /// The same number with that many fewer integer bits.
  Value sharpened(Value x, int bits) const { return saturate(shift_left(x, bits), width); }
};

Value is_zero(Value x) { return equal(x, scalar_like(x, 0)); }

/// From -1/4 up to 0, by Taylor's series round the middle.
Value exp_near_zero(const Fixed& fixed, Value a) {
  const Value x = a + fixed.of(1.0 / 8);
  const Value square = fixed.times(x, x);
  const Value higher = rounding_shift(fixed.times(square, square), 2) + fixed.times(square, x);
  const Value curve = rounding_shift(fixed.times(higher, fixed.of(1.0 / 3)) + square, 1);
  const Value middle = fixed.of(std::exp(-1.0 / 8));
  return saturate(middle + fixed.times(middle, x + curve), fixed.width);
}

/// `2 / (1 + x)` with two integer bits, by Newton's method from the best straight line.
Value twice_inverse_of_one_plus(const Fixed& fixed, Value x) {
  constexpr int kRounds = 3;
  const Value half = rounding_shift(x + fixed.one(), 1);
  Value y = fixed.of(48.0 / 17, 2) + fixed.times(half, fixed.of(-32.0 / 17, 2));
  for (int round = 0; round < kRounds; ++round) {
    y = y + fixed.sharpened(fixed.times(y, fixed.of(1, 2) - fixed.times(half, y)), 2);
  }
  return y;
}

}  // namespace

Value fixed_exp(Value x, int integer_bits, int width) {
  // From -32 down it is zero in either width.
  constexpr int kMostIntegerBits = 5;
  const Fixed fixed{x.graph(), width};
  const Value quarter = fixed.of(1.0 / 4, integer_bits);
  const Value near = map(Function::kAnd, {x, quarter - 1}) - quarter;
  const Value rest = near - x;
  Value y = exp_near_zero(fixed, fixed.sharpened(near, integer_bits));
  // Each bit of the rest is a constant factor.
  for (int bit = -2; bit < std::min(integer_bits, kMostIntegerBits); ++bit) {
    const double weight = std::ldexp(1, bit);
    const Value is_clear = is_zero(map(Function::kAnd, {rest, fixed.of(weight, integer_bits)}));
    y = where(is_clear, y, fixed.times(y, fixed.of(std::exp(-weight))));
  }
  if (integer_bits > kMostIntegerBits) {
    y = where(less(x, fixed.of(-(1 << kMostIntegerBits), integer_bits)), fixed.whole(0), y);
  }
  return where(is_zero(x), fixed.one(), y);
}

Value fixed_inverse_of_one_plus(Value x, int width) {
  const Fixed fixed{x.graph(), width};
  return fixed.sharpened(twice_inverse_of_one_plus(fixed, x), 1);
}

Value fixed_sigmoid(Value x, int integer_bits, int width) {
  const Fixed fixed{x.graph(), width};
  const Value upper = fixed_inverse_of_one_plus(fixed_exp(-abs(x), integer_bits, width), width);
  return where(is_zero(x), fixed.of(0.5), where(is_negative(x), fixed.one() - upper, upper));
}

Value fixed_tanh(Value x, int integer_bits, int width) {
  const Fixed fixed{x.graph(), width};
  // One more integer bit doubles a number.
  const Value exp = fixed_exp(-abs(x), integer_bits + 1, width);
  const Value magnitude = fixed.sharpened(twice_inverse_of_one_plus(fixed, exp) - fixed.of(1, 2), 2);
  return where(is_zero(x), x, where(is_negative(x), -magnitude, magnitude));
}

InverseRoot fixed_inverse_root(Value x) {
  constexpr int kRounds = 5;
  const Fixed fixed{x.graph(), 32};
  const Value zero = fixed.whole(0);
  // Powers of four bring it to between 2^27 and 2^29, which with three integer bits is twice a number up to one.
  const Value fours = shift_right(29 - bit_length(x), 1);
  const Value scaled = shift_right(shift_left(x, maximum(fours * 2, zero)), maximum(fours * -2, zero) + 1);
  const Value half = rounding_shift(scaled, 1);
  Value y = fixed.of(1, 3);
  for (int round = 0; round < kRounds; ++round) {
    const Value cube = fixed.sharpened(fixed.times(fixed.times(y, y), y), 6);
    y = fixed.sharpened(fixed.times(fixed.of(1.5, 3), y) - fixed.times(half, cube), 3);
  }
  const Value exponent = fours - 11;
  const Value mantissa = shift_left(fixed.times(y, fixed.of(std::numbers::sqrt2 / 2)), maximum(exponent, zero));
  const Value is_tiny = less_equal(x, fixed.whole(1));
  return {where(is_tiny, fixed.one(), mantissa), where(is_tiny, zero, minimum(exponent, zero))};
}

}  // namespace kiln::ops
