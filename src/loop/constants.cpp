#include "loop/constants.h"

#include <algorithm>

#include "ir/tensor.h"

namespace kiln::loop {
namespace {

using Bits = std::uint64_t;
/// Holds signed and unsigned values alike.
using Wide = __int128;

std::optional<Bits> compute(Function function, Wide a, Wide b, std::int64_t width) {
  using enum Function;
  const bool can_shift = b >= 0 && b < width;
  switch (function) {
    case kNeg: return -a;
    case kAbs: return a < 0 ? -a : a;
    case kNot: return ~a;
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return Bits(a) * Bits(b);
    case kDiv: return b == 0 ? std::nullopt : std::optional<Bits>(a / b);
    case kRem: return b == 0 ? std::nullopt : std::optional<Bits>(a % b);
    case kMin: return std::min(a, b);
    case kMax: return std::max(a, b);
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kShiftLeft: return can_shift ? std::optional<Bits>(Bits(a) << b) : std::nullopt;
    case kShiftRight: return can_shift ? std::optional<Bits>(a >> b) : std::nullopt;
    case kEqual: return a == b;
    case kLess: return a < b;
    case kLessEqual: return a <= b;
    case kCast:
    case kBitcast: return a;
    default: return std::nullopt;
  }
}

}  // namespace

std::int64_t integer_constant(DType dtype, std::int64_t value) {
  std::int64_t bits = 0;
  write_integer(dtype, reinterpret_cast<std::byte*>(&bits), value);
  return wrap(dtype, bits);
}

std::int64_t float_constant(DType dtype, double value) {
  std::int64_t bits = 0;
  write_float(dtype, reinterpret_cast<std::byte*>(&bits), value);
  return wrap(dtype, bits);
}

double float_value(DType dtype, std::int64_t constant) {
  return read_float(dtype, reinterpret_cast<const std::byte*>(&constant));
}

std::int64_t wrap(DType dtype, std::int64_t bits) {
  if (dtype == DType::kBool) return bits & 1;
  const std::int64_t spare = 64 - 8 * size_of(dtype);
  const Bits high = Bits(bits) << spare;
  return is_signed_integer(dtype) ? std::int64_t(high) >> spare : std::int64_t(high >> spare);
}

std::optional<std::int64_t> fold(Function function, DType dtype, DType to, std::int64_t a, std::int64_t b) {
  if (is_float(dtype) || is_float(to)) return std::nullopt;
  const auto widen = [&](std::int64_t x) { return is_signed_integer(dtype) ? Wide{x} : Wide{Bits(x)}; };
  const std::optional<Bits> bits = compute(function, widen(a), widen(b), 8 * size_of(dtype));
  return bits ? std::optional(wrap(to, *bits)) : std::nullopt;
}

}  // namespace kiln::loop
