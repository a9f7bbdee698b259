// Activation functions.
#include "import/onnx/operators/operators.h"
#include "ops/nonlinearities.h"
#include "ops/rectifiers.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// Computes `Formula` on floats, rounding once at the end.
template <Value (*Formula)(Call&, Value)>
Value activation(Call& call) {
  return cast(Formula(call, widened(call.input(0))), call.input(0).dtype());
}

Value any_leaky_relu(Call& call, Value x) { return leaky_relu(x, call.real("alpha", 0.01)); }
Value any_elu(Call& call, Value x) { return elu(x, call.real("alpha", 1)); }
Value any_swish(Call& call, Value x) { return swish(x, call.real("alpha", 1)); }
Value any_thresholded_relu(Call& call, Value x) { return thresholded_relu(x, call.real("alpha", 1)); }
Value any_hard_sigmoid(Call& call, Value x) { return hard_sigmoid(x, call.real("alpha", 0.2), call.real("beta", 0.5)); }
Value any_celu(Call& call, Value x) { return celu(x, call.real("alpha", 1)); }

template <Value (*Formula)(Value)>
Value without_attributes(Call&, Value x) {
  return Formula(x);
}

Value any_selu(Call& call, Value x) {
  return selu(x, call.real("alpha", 1.6732632423543772), call.real("gamma", 1.0507009873554805));
}

Value any_gelu(Call& call, Value x) {
  return call.choice<bool>("approximate", {{"none", false}, {"tanh", true}}) ? tanh_gelu(x) : gelu(x);
}

/// The activation of the first input, times the second.
template <Value (*Formula)(Call&, Value)>
Value gated(Call& call, Value x) {
  const Value other = call.input(1);
  const Value linear = require_shape(other, x.shape(), {"the shapes ", x.shape(), " and ", other.shape(), " differ"});
  const Value gate = Formula(call, x);
  return gate * widened(linear);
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
      {"Celu", activation<any_celu>},
      {"Elu", activation<any_elu>},
      {"GeGLU", activation<gated<any_gelu>>},
      {"Gelu", activation<any_gelu>},
      {"HardSigmoid", activation<any_hard_sigmoid>},
      {"HardSwish", activation<without_attributes<hard_swish>>},
      {"LeakyRelu", activation<any_leaky_relu>},
      {"Mish", activation<without_attributes<mish>>},
      {"PRelu", prelu},
      {"Relu", [](Call& call) { return relu(call.input(0)); }},
      {"Selu", activation<any_selu>},
      {"Shrink", shrink},
      {"Sigmoid", [](Call& call) { return sigmoid(call.input(0)); }},
      {"Softplus", activation<without_attributes<softplus>>},
      {"Softsign", activation<without_attributes<softsign>>},
      {"SwiGLU", activation<gated<any_swish>>},
      {"Swish", activation<any_swish>},
      {"ThresholdedRelu", activation<any_thresholded_relu>},
  };
}

}  // namespace kiln::onnx
