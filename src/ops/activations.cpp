#include "ops/activations.h"

#include <numbers>

#include "ops/gradients.h"
#include "ops/registry.h"

namespace kiln::ops {
namespace {

using std::numbers::inv_sqrtpi;
using std::numbers::sqrt2;

Value relu_formula(Value x) { return maximum(x, scalar_like(x, 0)); }

// The result is mostly kept anyway, for the gradient of the next layer's weights.
Value relu_gradient(Value gradient, Value /*x*/, Value y) {
  const Value zero = scalar_like(y, 0);
  return where(less_equal(y, zero), zero, gradient);
}

Value sigmoid_formula(Value x) { return 1.0 / (exp(-x) + 1); }
Value sigmoid_gradient(Value gradient, Value /*x*/, Value y) { return times_slope(gradient, y * (1.0 - y)); }

Value normal_distribution(Value x) { return (erf(x * (1 / sqrt2)) + 1) * 0.5; }
Value gelu_formula(Value x) { return x * normal_distribution(x); }

// The distribution costs less to compute again than to keep.
Value gelu_gradient(Value gradient, Value x, Value /*y*/) {
  x = barrier(x);
  const Value density = exp(x * x * -0.5) * (inv_sqrtpi / sqrt2);
  return times_slope(gradient, x * density + normal_distribution(x));
}

Value softplus_formula(Value x) {
  // log(1 + e), corrected for what the sum rounds off. Unlike log1p, it runs on vectors.
  const Value e = exp(-abs(x));
  const Value total = e + 1;
  const Value correction = (e - (total - 1)) / total;
  const Value tail = log(total) + correction;
  return relu(x) + tail;
}

Value softplus_gradient(Value gradient, Value x, Value /*y*/) { return times_slope(gradient, sigmoid(x)); }

const Op kRelu = elementwise<relu_formula, relu_gradient>("relu");
const Op kSigmoid = elementwise<sigmoid_formula, sigmoid_gradient>("sigmoid");
const Op kGelu = elementwise<gelu_formula, gelu_gradient>("gelu");
const Op kSoftplus = elementwise<softplus_formula, softplus_gradient>("softplus");

}  // namespace

Family activation_ops() { return {&kRelu, &kSigmoid, &kGelu, &kSoftplus}; }

Value relu(Value x) { return emit(kRelu, {x}); }
Value sigmoid(Value x) { return emit(kSigmoid, {x}); }
Value gelu(Value x) { return emit(kGelu, {x}); }
Value softplus(Value x) { return emit(kSoftplus, {x}); }

}  // namespace kiln::ops
