#include "ops/arithmetic.h"

#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>
#include "ops/gradients.h"
#include "ops/map.h"
#include "ops/operands.h"
#include "ops/special_functions.h"

namespace kiln::ops {

namespace {

using enum Function;

/// Whether a truncating division leaves something over, and so has rounded a negative quotient up.
Value rounded_up(Value remainder, Value divisor) {
  const Value opposed = map(kXor, {is_negative(remainder), is_negative(divisor)});
  return map(kAnd, {opposed, cast(remainder, DType::kBool)});
}

Value in_float64(Value x) { return cast(x, DType::kFloat64); }

/// By squaring, once for each bit that the exponent may have. A negative one gives the quotient, truncated.
Value integer_power(Value base, Value exponent) {
  int bits = bits_of(exponent.dtype()) - is_signed_integer(exponent.dtype());
  if (const std::optional<double> known = uniform_value(exponent); known && *known >= 0 && *known <= INT32_MAX) {
    bits = std::bit_width(static_cast<unsigned>(*known) | 1);
  }
  const Value one = scalar_like(base, 1);
  Value result = one;
  Value square = base;
  for (int bit = 0; bit < bits; ++bit, square = square * square) {
    const Value is_set = cast(map(kAnd, {exponent, scalar_like(exponent, std::ldexp(1, bit))}), DType::kBool);
    result = where(is_set, result * square, result);
  }
  const Value inverse = where(equal(abs(base), one), result, scalar_like(base, 0));
  return where(is_negative(exponent), inverse, result);
}

}  // namespace

Value is_negative(Value x) { return less(x, scalar_like(x, 0)); }
Value is_finite(Value x) { return less(abs(x), scalar_like(x, INFINITY)); }

Value sign(Value x) {
  x = stop_gradient(x);
  return where(less(scalar_like(x, 0), x), scalar_like(x, 1), where(is_negative(x), scalar_like(x, -1), x));
}

Value copy_sign(Value x, Value other) {
  const Value magnitude = abs(x);
  return where(sign_bit(other), -magnitude, magnitude);
}

Value power(Value base, Value exponent) {
  if (is_integer(base.dtype()) && is_integer(exponent.dtype())) return integer_power(base, exponent);
  const DType dtype = is_float(base.dtype()) ? compute_type(base.dtype()) : DType::kFloat64;
  return cast(map(kPow, {cast(base, dtype), cast(exponent, dtype)}), base.dtype());
}

Value floor_mod(Value x, Value divisor) {
  const Value remainder = map(kRem, {x, divisor});
  return where(rounded_up(remainder, divisor), remainder + divisor, remainder);
}

Value floor_divide(Value x, Value divisor) {
  const Value quotient = x / divisor;
  if (is_float(x.dtype())) return map(kFloor, {quotient});
  return where(rounded_up(map(kRem, {x, divisor}), divisor), quotient - 1, quotient);
}

Value extremum_of_numbers(Function min_or_max, Value a, Value b) {
  const Value of_both = map(min_or_max, {a, b});
  const Value unless_first = where(is_nan(b), a, of_both);
  return where(is_nan(a), b, unless_first);
}

Value is_close(Value a, Value b, Value relative, Value absolute, bool equal_nan) {
  const Value error = abs(a - b);
  const Value within = less_equal(error, abs(b) * relative + absolute);
  const Value close = map(kOr, {equal(a, b), map(kAnd, {within, is_finite(error)})});
  return equal_nan ? map(kOr, {close, map(kAnd, {is_nan(a), is_nan(b)})}) : close;
}

Value truncate(Value x) {
  if (!is_float(x.dtype())) return x;
  return map(kSelect, {is_negative(x), map(kCeil, {x}), map(kFloor, {x})});
}

Value round_half_even(Value x) { return is_float(x.dtype()) ? map(kRound, {x}) : x; }

Value round_half_away(Value x) {
  if (!is_float(x.dtype())) return x;
  const Value wide = widened(x);
  // Adding a half would round the number just below it up to one.
  const double almost_half = wide.dtype() == DType::kFloat64 ? std::nextafter(0.5, 0.0) : std::nextafter(0.5F, 0.0F);
  return cast(map(kSelect, {is_negative(wide), map(kCeil, {wide - almost_half}), map(kFloor, {wide + almost_half})}),
              x.dtype());
}

Value round_decimals(Value x, std::int64_t decimals, Value (*to_whole)(Value)) {
  if (decimals == 0 || (decimals > 0 && !is_float(x.dtype()))) return to_whole(x);
  const Value real = is_float(x.dtype()) ? widened(x) : in_float64(x);
  const double unit = std::pow(10.0, std::abs(static_cast<double>(decimals)));
  return cast(decimals > 0 ? to_whole(real * unit) / unit : to_whole(real / unit) * unit, x.dtype());
}

Value hypot(Value a, Value b) {
  // The squares themselves could overflow.
  const Value longer = extremum_of_numbers(Function::kMax, abs(a), abs(b));
  const Value ratio = minimum(abs(a), abs(b)) / longer;
  const Value is_plain = map(Function::kOr, {is_infinite(longer), equal(abs(a) + abs(b), scalar_like(a, 0))});
  return where(is_plain, longer, longer * sqrt(ratio * ratio + 1));
}

Value log2(Value x) { return cast(log(in_float64(x)) / std::numbers::ln2, x.dtype()); }

Value log10(Value x) { return cast(log(in_float64(x)) / std::numbers::ln10, x.dtype()); }

double greatest_finite(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 0x1.ffcp15;
    case DType::kBfloat16: return 0x1.fep127;
    case DType::kFloat32: return FLT_MAX;
    default: return DBL_MAX;
  }
}

}  // namespace kiln::ops
