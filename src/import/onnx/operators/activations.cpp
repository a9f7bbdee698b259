// Activation functions.
#include <cmath>
#include <numbers>

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// Computes `Formula` on floats, rounding once at the end.
template <Value (*Formula)(Call&, Value)>
Value activation(Call& call) {
  return cast(Formula(call, widened(call.input(0))), call.input(0).dtype());
}

/// `x`, but `negative` where it is below zero.
Value rectified(Value x, Value negative) { return where(less(x, scalar_like(x, 0)), negative, x); }

Value leaky_relu(Call& call, Value x) { return rectified(x, x * call.real("alpha", 0.01)); }
Value elu(Call& call, Value x) { return rectified(x, (exp(x) - 1) * call.real("alpha", 1)); }
Value swish(Call& call, Value x) { return x * sigmoid(x * call.real("alpha", 1)); }
Value softsign(Call&, Value x) { return x / (abs(x) + 1); }
Value hard_sigmoid(Call& call, Value x) { return clamp(x * call.real("alpha", 0.2) + call.real("beta", 0.5), 0, 1); }
Value hard_swish(Call&, Value x) { return x * clamp(x * (1.0 / 6) + 0.5, 0, 1); }

Value celu(Call& call, Value x) {
  const double alpha = call.real("alpha", 1);
  return rectified(x, (exp(x / alpha) - 1) * alpha);
}

Value selu(Call& call, Value x) {
  const Value negative = (exp(x) - 1) * call.real("alpha", 1.6732632423543772);
  return rectified(x, negative) * call.real("gamma", 1.0507009873554805);
}

Value thresholded_relu(Call& call, Value x) {
  const Value passes = less(scalar_like(x, call.real("alpha", 1)), x);
  return where(passes, x, scalar_like(x, 0));
}

Value softplus(Call&, Value x) {
  // log(1 + e), corrected for what the sum rounds off. Unlike log1p, it runs on vectors.
  const Value e = exp(-abs(x));
  const Value total = e + 1;
  const Value correction = (e - (total - 1)) / total;
  const Value tail = log(total) + correction;
  return relu(x) + tail;
}

Value mish(Call& call, Value x) { return x * tanh(softplus(call, x)); }

Value any_gelu(Call& call, Value x) {
  if (!call.choice<bool>("approximate", {{"none", false}, {"tanh", true}})) return gelu(x);
  return x * ((tanh(x * (x * x * 0.044715 + 1) * std::sqrt(2 / std::numbers::pi)) + 1) * 0.5);
}

Value prelu(Call& call) {
  const Value x = call.input(0);
  // Before opset 7 a vector of slopes runs along the channels.
  const Value slope = call.input(1);
  const bool by_channel = call.opset() < 7 && slope.rank() == 1 && slope.dim(0) != 1;
  return rectified(x, x * broadcast_to(by_channel ? per_channel(slope, x) : slope, x.shape()));
}

Value shrink(Call& call) {
  const DType dtype = call.input(0).dtype();
  const Value x = cast(call.input(0), is_float(dtype) ? compute_type(dtype) : DType::kFloat64);
  const double bias = call.real("bias", 0);
  const Value limit = scalar_like(x, call.real("lambd", 0.5));
  const Value above = where(less(limit, x), x - bias, scalar_like(x, 0));
  return cast(where(less(x, -limit), x + bias, above), dtype);
}

}  // namespace

Operators activation_operators() {
  return {
      {"Celu", activation<celu>},
      {"Elu", activation<elu>},
      {"Gelu", activation<any_gelu>},
      {"HardSigmoid", activation<hard_sigmoid>},
      {"HardSwish", activation<hard_swish>},
      {"LeakyRelu", activation<leaky_relu>},
      {"Mish", activation<mish>},
      {"PRelu", prelu},
      {"Relu", [](Call& call) { return relu(call.input(0)); }},
      {"Selu", activation<selu>},
      {"Shrink", shrink},
      {"Sigmoid", [](Call& call) { return sigmoid(call.input(0)); }},
      {"Softplus", activation<softplus>},
      {"Softsign", activation<softsign>},
      {"Swish", activation<swish>},
      {"ThresholdedRelu", activation<thresholded_relu>},
  };
}

}  // namespace kiln::onnx
