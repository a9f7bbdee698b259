#include "ops/fixed_point.h"

#include <algorithm>
#include <cmath>

#include "ops/map.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum Function;

constexpr int kMantissaBits = 31;
constexpr int kShortMantissaBits = 15;

/// A field of the multiplier of each factor; a scalar if there is one.
Value field_of(Graph& graph, const std::vector<double>& factors, std::int64_t (*field)(const Multiplier&)) {
  Ints values;
  for (const double factor : factors) values.push_back(field(Multiplier::of(factor)));
  if (std::ranges::adjacent_find(values, std::not_equal_to()) == values.end()) values.resize(1);
  return constant(graph,
                  Tensor::of_integers(DType::kInt64, values.size() == 1 ? Ints{} : Ints{std::ssize(values)}, values));
}

std::int64_t exponent_of(const Multiplier& multiplier) { return multiplier.exponent; }

Value half_of_power(Value bits) { return shift_right(shift_left(scalar_like(bits, 1), bits), 1); }

}  // namespace

Value shift_left(Value x, Value bits) { return map(kShiftLeft, {x, bits}); }
Value shift_left(Value x, int bits) { return bits == 0 ? x : shift_left(x, scalar_like(x, bits)); }
Value shift_right(Value x, Value bits) { return map(kShiftRight, {x, bits}); }
Value shift_right(Value x, int bits) { return bits == 0 ? x : shift_right(x, scalar_like(x, bits)); }

Value rounding_shift(Value x, Value bits) {
  const Value half = half_of_power(bits);
  return shift_right(x + half + maximum(shift_right(x, 63), -half), bits);
}

Value rounding_shift(Value x, int bits) { return bits == 0 ? x : rounding_shift(x, scalar_like(x, bits)); }

Value fixed_product(Value a, Value b, int bits) { return shift_right(a * b + std::ldexp(1, bits - 1), bits); }

Value saturate(Value x, int width) { return clamp(x, -std::ldexp(1, width - 1), std::ldexp(1, width - 1) - 1); }

Value bit_length(Value x) {
  constexpr int kFractionBits = 52;
  constexpr int kExponentOfHalf = 1022;
  return shift_right(bitcast(cast(x, DType::kFloat64), DType::kInt64), kFractionBits) - kExponentOfHalf;
}

Multiplier Multiplier::of(double factor) {
  if (!(std::abs(factor) < std::ldexp(1, kMantissaBits))) fail("the ratio of its scales is out of range");
  Multiplier result;
  result.mantissa = std::llround(std::ldexp(std::frexp(factor, &result.exponent), kMantissaBits));
  if (result.mantissa == std::int64_t{1} << kMantissaBits) {
    result.mantissa /= 2;
    ++result.exponent;
  }
  return result.exponent < -kMantissaBits ? Multiplier() : result;
}

std::int64_t Multiplier::short_mantissa() const {
  constexpr int kDropped = kMantissaBits - kShortMantissaBits;
  return std::min<std::int64_t>((mantissa + (1 << (kDropped - 1))) >> kDropped, INT16_MAX);
}

Value rescale(Value x, Value mantissa, Value exponent) {
  const Value zero = scalar_like(exponent, 0);
  const Value raised = shift_left(mantissa, maximum(exponent, zero));
  return rounding_shift(fixed_product(cast(x, DType::kInt64), raised), maximum(-exponent, zero));
}

Value rescale(Value x, double factor) { return rescale(x, std::vector{factor}); }

Value rescale(Value x, const std::vector<double>& factors) {
  const Value mantissa = field_of(x.graph(), factors, [](const Multiplier& each) { return each.mantissa; });
  return rescale(x, mantissa, field_of(x.graph(), factors, exponent_of));
}

Value rescale_narrow(Value x, const std::vector<double>& factors, bool is_rectified) {
  if (std::ranges::any_of(factors, [](double factor) { return factor <= 0 || Multiplier::of(factor).exponent >= 0; }))
    return rescale(x, factors);
  const Value mantissa = field_of(x.graph(), factors, [](const Multiplier& each) { return each.mantissa; });
  Value product = cast(fixed_product(cast(x, DType::kInt64), mantissa), DType::kInt32);
  if (!is_rectified) product = product + shift_right(product, kMantissaBits);
  // Adding the half first could overflow.
  return shift_right(shift_right(product, cast(-1.0 - field_of(x.graph(), factors, exponent_of), DType::kInt32)) + 1,
                     1);
}

Value rescale_shifted(Value x, int bits, double factor) {
  const auto [mantissa, exponent] = Multiplier::of(factor);
  // The product is taken in two parts, which each fit in 32 bits.
  const int dropped = kMantissaBits - bits;
  const std::int64_t low = mantissa & ((std::int64_t{1} << dropped) - 1);
  Value product = x * static_cast<double>(mantissa >> dropped);
  if (low != 0) product = product + fixed_product(x, scalar_like(x, low), dropped);
  return exponent == 0
             ? product
             : shift_right(product + shift_right(product, kMantissaBits) + std::ldexp(1, -exponent - 1), -exponent);
}

Value rescale_wide(Value x, const std::vector<double>& factors) {
  const Value mantissa = field_of(x.graph(), factors, [](const Multiplier& each) { return each.short_mantissa(); });
  const Value bits = kShortMantissaBits - field_of(x.graph(), factors, exponent_of);
  return shift_right(x * mantissa + half_of_power(bits), bits);
}

}  // namespace kiln::ops
