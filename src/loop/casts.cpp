#include "loop/casts.h"

#include <cmath>

#include "loop/small_types.h"

namespace kiln::loop {
namespace {

using enum DType;

/// A bfloat16 is the high half of a float32.
Expression from_bfloat16(Expression x) { return (x.bitcast(kUint16).cast(kUint32) << 16).bitcast(kFloat32); }

Expression to_bfloat16(Expression x) {
  const Expression bits = x.bitcast(kUint32);
  const Expression high = bits >> 16;
  const Expression to_even = high & bits.like(1);
  const Expression rounded = (bits + bits.like(0x7FFF) + to_even) >> 16;
  // Rounding could turn a NaN into an infinity.
  const Expression quiet = high | bits.like(0x40);
  return select(is_number(x), rounded, quiet).cast(kUint16).bitcast(kBfloat16);
}

/// A float64 as the float32 next to it that is odd, unless it is exact. Rounding that to fewer bits is rounding once.
Expression round_to_odd(Expression x) {
  const Expression nearest = x.cast(kFloat32);
  const Expression before = native(Function::kAbs, x);
  const Expression after = native(Function::kAbs, nearest).cast(kFloat64);
  const Expression grew = (before < after).cast(kUint32);
  const Expression shrank = (after < before).cast(kUint32);
  return ((nearest.bitcast(kUint32) - grew) | grew | shrank).bitcast(kFloat32);
}

Expression saturate(Expression x, DType to) {
  // A float holds the ends of a narrow type exactly, so it can be clamped first.
  if (size_of(to) < 4) {
    const double count = std::ldexp(1.0, 8 * size_of(to));
    const Expression least = x.like(is_signed_integer(to) ? -count / 2 : 0.0);
    if (is_signed_integer(to)) x = select(is_number(x), x, x.like(0.0));
    x = at_most(select(least < x, x, least), x.like((is_signed_integer(to) ? count / 2 : count) - 1));
    return x.cast(kInt32).cast(to);
  }
  Expression result = x.cast(to);
  const Expression least = result.like(-INFINITY);
  const Expression greatest = result.like(INFINITY);
  // Powers of two, unlike the greatest integers, are exact as floats.
  const double end = std::ldexp(1.0, 8 * size_of(to) - (is_signed_integer(to) ? 1 : 0));
  result = select(x <= x.like(*least.known()), least, result);
  result = select(x.like(end) <= x, greatest, result);
  return select(is_number(x), result, result.like(0));
}

Expression from_storage(Expression x, DType to) {
  const SmallFloat* format = small_float(x.dtype());
  if (format == nullptr) return convert(extend_bits(x), to);
  const Expression single = decode(x, *format);
  if (!format->is_power_of_two() || (to != kFloat64 && to != kBool)) return convert(single, to);
  // The least power is subnormal as a float32, so an instruction would take it for zero.
  const Expression wide = single.cast(kFloat64);
  return convert(at_least(wide, wide.like(format->decode(0))), to);
}

Expression to_storage(Expression x, DType to) {
  if (const SmallFloat* format = small_float(to)) {
    return encode(x.dtype() == kFloat64 ? round_to_odd(x) : convert(x, kFloat32), *format);
  }
  const Expression byte = convert(x, kInt8);
  if (!is_float(x.dtype())) return keep_bits(byte, to);
  const int count = 1 << bits_of(to);
  const int least = is_signed_integer(to) ? -count / 2 : 0;
  return keep_bits(at_most(at_least(byte, byte.like(least)), byte.like(least + count - 1)), to);
}

}  // namespace

Expression convert(Expression x, DType to) {
  const DType from = x.dtype();
  if (from == to) return x;
  if (is_storage_only(from)) return from_storage(x, to);
  if (x.known() && from != kUint64) {
    const std::int64_t number =
        is_float(from) ? float_constant(to, float_value(from, *x.known())) : integer_constant(to, *x.known());
    return {x.draft, x.draft->constant({to, x.value.type.lanes}, number)};
  }
  if (is_storage_only(to)) return to_storage(x, to);
  if (from == kFloat16) return convert(x.cast(kFloat32), to);
  if (from == kBfloat16) return convert(from_bfloat16(x), to);
  if (to == kFloat16 || to == kBfloat16) {
    const Expression single = from == kFloat64 ? round_to_odd(x) : x.cast(kFloat32);
    return to == kFloat16 ? single.cast(to) : to_bfloat16(single);
  }
  if (to == kBool) return !equal(x, x.like(0));
  return is_float(from) && is_integer(to) ? saturate(x, to) : x.cast(to);
}

}  // namespace kiln::loop
