#include "ir/small_floats.h"

#include <algorithm>
#include <cmath>

namespace kiln {
namespace {

using enum DType;

// clang-format off
constexpr SmallFloat kFormats[] = {
    //         mantissa bias  sign largest overflow nan
    {kFloat8E4M3Fn,   3,   7, 0x80, 0x7E, 0x7F, 0x7F},
    {kFloat8E4M3Fnuz, 3,   8, 0x80, 0x7F, 0x80, 0x80},
    {kFloat8E5M2,     2,  15, 0x80, 0x7B, 0x7C, 0x7E},
    {kFloat8E5M2Fnuz, 2,  16, 0x80, 0x7F, 0x80, 0x80},
    {kFloat8E8M0Fnu,  0, 127, 0x00, 0xFE, 0xFF, 0xFF},
    {kFloat6E2M3Fn,   3,   1, 0x20, 0x1F, 0x1F, 0x20},
    {kFloat6E3M2Fn,   2,   3, 0x20, 0x1F, 0x1F, 0x20},
    {kFloat4E2M1Fn,   1,   1, 0x08, 0x07, 0x07, 0x08},
};
// clang-format on

}  // namespace

double SmallFloat::decode(std::uint8_t code) const {
  if (has_nan() && code == nan) return NAN;
  if (is_power_of_two()) return std::ldexp(1.0, code - bias);
  const double unit = (code & sign) != 0 ? -1 : 1;
  const int magnitude = code & (sign - 1);
  if (magnitude > largest) return std::copysign(has_infinity() && magnitude == overflow ? INFINITY : NAN, unit);
  const int binade = std::max((magnitude >> mantissa_bits) - 1, 0);
  return std::ldexp(unit * (magnitude - (binade << mantissa_bits)), least_exponent() + binade);
}

std::uint8_t SmallFloat::encode(double value) const {
  const int signed_zero = std::signbit(value) ? sign : 0;
  if (std::isnan(value) || (is_power_of_two() && value <= 0)) return nan | signed_zero;
  if (std::isinf(value)) return overflow | signed_zero;
  if (value == 0) return has_negative_zero() ? signed_zero : 0;

  // The codes of each binade are evenly spaced, and the subnormals continue those of the first.
  const int binade = std::max(std::ilogb(value) + bias - 1, is_power_of_two() ? -1 : 0);
  const int steps = std::lrint(std::ldexp(std::abs(value), -least_exponent() - binade));
  const int magnitude = std::clamp<int>((binade << mantissa_bits) + steps, 0, overflow);
  return magnitude == 0 && !has_negative_zero() ? 0 : magnitude | signed_zero;
}

const SmallFloat* small_float(DType dtype) {
  if (!is_storage_only(dtype)) return nullptr;
  const auto* found = std::ranges::find(kFormats, dtype, &SmallFloat::dtype);
  return found == std::end(kFormats) ? nullptr : found;
}

}  // namespace kiln
