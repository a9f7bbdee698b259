#include "ops/nonlinearities.h"

#include <cmath>
#include <numbers>

#include "ops/map.h"

namespace kiln::ops {

Value rectified(Value x, Value negative) { return where(less_equal(x, scalar_like(x, 0)), negative, x); }
Value leaky_relu(Value x, double slope) { return rectified(x, x * slope); }
Value elu(Value x, double alpha) { return rectified(x, (exp(x) - 1) * alpha); }
Value selu(Value x, double alpha, double gamma) { return elu(x, alpha) * gamma; }

Value thresholded_relu(Value x, double threshold) {
  const Value passes = less(scalar_like(x, threshold), x);
  return where(passes, x, scalar_like(x, 0));
}

Value hard_sigmoid(Value x, double slope, double offset) { return clamp(x * slope + offset, 0, 1); }
Value softsign(Value x) { return x / (abs(x) + 1); }

Value swish(Value x, double alpha) { return x * sigmoid(x * alpha); }

Value tanh_gelu(Value x) {
  // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel where x is negative.
  return x * sigmoid(x * (x * x * 0.044715 + 1) * std::sqrt(8 / std::numbers::pi));
}

}  // namespace kiln::ops
