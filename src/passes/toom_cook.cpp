#include "passes/toom_cook.h"

#include <cmath>

namespace kiln::passes {
namespace {

using Numbers = std::vector<double>;

/// Entries this near a whole number are that number, but for rounding. Zeros and ones cost no multiplication.
constexpr double kRounding = 1e-12;

Tensor matrix_of(Numbers entries, std::int64_t rows) {
  for (double& entry : entries) {
    if (std::abs(entry - std::round(entry)) < kRounding) entry = std::round(entry);
  }
  return Tensor::of_floats(DType::kFloat64, {rows, std::ssize(entries) / rows}, entries);
}

/// The coefficients, lowest first, of the polynomial whose roots are `points` but for the one at `skipped`.
Numbers polynomial_with_roots(std::span<const double> points, std::size_t skipped) {
  Numbers coefficients(points.size() + 1);
  coefficients[0] = 1;
  for (std::size_t i = 0; i < points.size(); ++i) {
    if (i == skipped) continue;
    for (std::size_t k = points.size(); k > 0; --k) coefficients[k] = coefficients[k - 1] - points[i] * coefficients[k];
    coefficients[0] *= -points[i];
  }
  return coefficients;
}

/// The `k`th power of the `i`th point. At infinity only the highest of `count` powers is left.
double power(std::span<const double> points, std::size_t i, std::int64_t k, std::int64_t count) {
  if (i < points.size()) return std::pow(points[i], k);
  return k == count - 1 ? 1 : 0;
}

}  // namespace

ToomCook toom_cook(std::span<const double> points, std::int64_t taps) {
  const std::int64_t products = std::ssize(points) + 1;
  const std::int64_t outputs = products - taps + 1;
  Numbers input;
  Numbers filter;
  Numbers output;
  for (std::int64_t i = 0; i < products; ++i) {
    const Numbers basis = polynomial_with_roots(points, i);
    input.insert(input.end(), basis.begin(), basis.end());
    // The divisions of the interpolation go into the weights, where they cost nothing.
    double divisor = 0;
    for (std::int64_t k = 0; k < products; ++k) divisor += basis[k] * power(points, i, k, products);
    for (std::int64_t k = 0; k < taps; ++k) filter.push_back(power(points, i, k, taps) / divisor);
  }
  for (std::int64_t k = 0; k < outputs; ++k) {
    for (std::int64_t i = 0; i < products; ++i) output.push_back(power(points, i, k, outputs));
  }
  return {matrix_of(input, products), matrix_of(filter, products), matrix_of(output, outputs)};
}

}  // namespace kiln::passes
