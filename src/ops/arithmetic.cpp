#include "ops/arithmetic.h"

#include <cmath>
#include "ops/map.h"

namespace kiln::ops {

namespace {

using enum Function;

/// Whether a truncating division leaves something over, and so has rounded a negative quotient up.
Value rounded_up(Value remainder, Value divisor) {
  const Value opposed = map(kXor, {is_negative(remainder), is_negative(divisor)});
  return map(kAnd, {opposed, cast(remainder, DType::kBool)});
}

}  // namespace

Value is_negative(Value x) { return less(x, scalar_like(x, 0)); }
Value is_finite(Value x) { return less(abs(x), scalar_like(x, INFINITY)); }

Value sign(Value x) {
  return where(less(scalar_like(x, 0), x), scalar_like(x, 1), where(is_negative(x), scalar_like(x, -1), x));
}

Value power(Value base, Value exponent) {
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

}  // namespace kiln::ops
