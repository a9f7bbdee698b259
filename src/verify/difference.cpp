#include "verify/difference.h"

#include <algorithm>
#include <cmath>

#include "support/text.h"

namespace kiln::verification {
namespace {

/// Larger magnitudes are masks and sentinels, which would hide every error beside them.
constexpr double kLargestScale = 1e30;
constexpr double kAbsoluteTolerance = 1e-6;

double relative_tolerance(DType dtype) {
  switch (dtype) {
    case DType::kBfloat16: return 5e-2;
    case DType::kFloat16: return 1e-2;
    default: return 1e-4;
  }
}

double scale_of(const Tensor& tensor) {
  double scale = 0;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    const double magnitude = std::abs(tensor.float_at(i));
    if (magnitude < kLargestScale) scale = std::max(scale, magnitude);
  }
  return scale;
}

bool is_near(double actual, double expected, DType dtype, double scale) {
  if (!std::isfinite(expected)) return std::isnan(expected) ? std::isnan(actual) : actual == expected;
  const double allowed = relative_tolerance(dtype) * std::max(scale, std::abs(expected)) + kAbsoluteTolerance;
  return std::abs(actual - expected) <= allowed;
}

std::string element_text(const Tensor& tensor, std::int64_t i) {
  if (is_float(tensor.dtype())) return float_to_string(tensor.float_at(i), tensor.dtype());
  const std::int64_t integer = tensor.integer_at(i);
  return tensor.dtype() == DType::kUint64 ? to_string(static_cast<std::uint64_t>(integer)) : to_string(integer);
}

}  // namespace

std::optional<std::string> difference(const Tensor& actual, const Tensor& expected) {
  const DType dtype = expected.dtype();
  if (actual.dtype() != dtype || actual.shape() != expected.shape()) {
    return cat("it is ", actual.dtype(), actual.shape(), ", not ", dtype, expected.shape());
  }
  const double scale = scale_of(expected);
  std::int64_t wrong = 0;
  std::int64_t first = 0;
  for (std::int64_t i = 0; i < expected.size(); ++i) {
    const bool right = is_float(dtype) ? is_near(actual.float_at(i), expected.float_at(i), dtype, scale)
                                       : actual.integer_at(i) == expected.integer_at(i);
    if (!right && wrong++ == 0) first = i;
  }
  if (wrong == 0) return std::nullopt;
  return cat(wrong, " of ", expected.size(), wrong == 1 ? " elements is" : " elements are", " wrong; at ",
             unflatten(first, to_shape(expected.shape())), " it is ", element_text(actual, first), ", not ",
             element_text(expected, first));
}

}  // namespace kiln::verification
