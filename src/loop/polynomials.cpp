// The coefficients come from scripts/fit_polynomials.py, lowest degree first.
#include "loop/polynomials.h"

#include <bit>
#include <cmath>
#include <numbers>
#include <span>

namespace kiln::loop {
namespace {

using Coefficients = std::span<const float>;

constexpr int kFractionBits = 23;
constexpr int kExponentBias = 127;

/// Of `scale` times the polynomial.
Expression horner(Expression x, Coefficients coefficients, float scale = 1) {
  Expression result = x.like(scale * coefficients.back());
  for (std::size_t i = coefficients.size() - 1; i-- > 0;) {
    result = multiply_add(result, x, x.like(scale * coefficients[i]));
  }
  return result;
}

/// An odd function that rises to 1 by `limit`, as x * P(x^2) / Q(x^2). Past the limit, that is a line which is cut off.
Expression sigmoid_curve(Expression x, float limit, Coefficients p, Coefficients q) {
  const Expression square = at_most(x * x, x.like(limit * limit));
  const Expression numerator = x * horner(square, p);
  const Expression ratio = numerator / horner(square, q);
  return at_least(at_most(ratio, x.like(1)), x.like(-1));
}

}  // namespace

Expression approximate_exp(Expression x) {
  // exp(x) = 2^n * exp(r), where x = n * ln(2) + r. It is taken as 2^(n - 1) * 2 exp(r), since 2^128 is no float.
  constexpr float kExp[] = {1, 0.9999997, 0.4999915, 0.16667636, 0.04189793, 0.008290315};
  constexpr float kUnderflows = -87.5;  // n is -126, which makes the power's bits 0
  constexpr float kOverflows = 89;      // n is 128, and r is positive
  // Adding this rounds to an integer, and leaves the biased exponent of 2^(n - 1) in the low bits.
  constexpr float kRounder = (3 << (kFractionBits - 1)) + kExponentBias - 1;

  x = at_most(at_least(x, x.like(kUnderflows)), x.like(kOverflows));
  const Expression rounded = multiply_add(x, x.like(std::numbers::log2e), x.like(kRounder));
  const Expression r = multiply_add(rounded - x.like(kRounder), x.like(-std::numbers::ln2), x);
  const Expression power = (rounded.bitcast(DType::kInt32) << kFractionBits).bitcast(DType::kFloat32);
  return power * horner(r, kExp, 2);
}

Expression approximate_log(Expression x) {
  // log(x) = n * ln(2) + log(1 + f), where x = 2^n * (1 + f), and 1 + f is from sqrt(1/2) up to sqrt(2).
  constexpr float kLog[] = {-0.4999999,  0.3333395,  -0.25001755, 0.19962072,
                            -0.16570508, 0.14917974, -0.14307521, 0.08734843};
  constexpr auto kRootOfHalf = std::bit_cast<std::int32_t>(std::numbers::sqrt2_v<float> / 2);

  const Expression bits = x.bitcast(DType::kInt32);
  const Expression n = (bits - bits.like(kRootOfHalf)) >> kFractionBits;
  const Expression f = (bits - (n << kFractionBits)).bitcast(DType::kFloat32) - x.like(1);
  const Expression square = f * f;
  const Expression near_one = multiply_add(square, horner(f, kLog), f);
  const Expression finite = multiply_add(n.cast(DType::kFloat32), x.like(std::numbers::ln2), near_one);

  const Expression positive = select(x < x.like(INFINITY), finite, x);
  const Expression otherwise = select(equal(x, x.like(0)), x.like(-INFINITY), x.like(NAN));
  return select(x <= x.like(0), otherwise, positive);
}

Expression approximate_tanh(Expression x) {
  constexpr float kNumerator[] = {1, 0.13381019, 0.0034955798, 2.0608946e-05, 1.3354479e-08};
  constexpr float kDenominator[] = {1, 0.46714336, 0.02587695, 0.00032856214, 7.7764827e-07};
  return sigmoid_curve(x, 9, kNumerator, kDenominator);
}

Expression approximate_erf(Expression x) {
  constexpr float kNumerator[] = {1.1283791, 0.18876855, 0.05257162, 0.003705494, 0.00028534033, 2.0872274e-06};
  constexpr float kDenominator[] = {1, 0.5006246, 0.11346789, 0.014848217, 0.0011512635, 3.849816e-05};
  return sigmoid_curve(x, 3.875, kNumerator, kDenominator);
}

}  // namespace kiln::loop
