#include "ops/rectifiers.h"

#include "ops/activations.h"
#include "ops/control.h"
#include "ops/map.h"
#include "ops/nonlinearities.h"
#include "ops/views.h"

namespace kiln::ops {

Value standard_selu(Value x) { return selu(x, 1.6732632423543772, 1.0507009873554805); }

Value hard_swish(Value x) { return x * hard_sigmoid(x, 1.0 / 6, 0.5); }
Value mish(Value x) { return x * tanh(softplus(x)); }
Value celu(Value x, double alpha) { return rectified(x, (exp(x / alpha) - 1) * alpha); }
Value log_sigmoid(Value x) { return -softplus(-x); }

Value scaled_softplus(Value x, double beta, double threshold) {
  const Value scaled = x * beta;
  const Value is_linear = less(scalar_like(x, threshold), scaled);
  return where(is_linear, x, softplus(scaled) / beta);
}

Value glu(Value x, std::int64_t axis) {
  const Dim half = floor_div(x.dim(axis), 2);
  require(x.graph(), x.dim(axis) - 2 * half, {"cannot halve an axis of ", x.dim(axis)});
  const Value gate = sigmoid(slice_axis(x, axis, half, half));
  return slice_axis(x, axis, 0, half) * gate;
}

Value hard_shrink(Value x, double limit) {
  const Value is_small = less_equal(abs(x), scalar_like(x, limit));
  return where(is_small, scalar_like(x, 0), x);
}

Value soft_shrink(Value x, double limit) { return x - clamp(x, -limit, limit); }
Value tanh_shrink(Value x) { return x - tanh(x); }

}  // namespace kiln::ops
