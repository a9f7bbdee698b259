// Activation functions.
#include "import/pytorch/operators/operators.h"
#include "ops/nonlinearities.h"
#include "ops/rectifiers.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

template <Value (*kFormula)(Value)>
Value activation(Call& call) {
  return kFormula(call.operand());
}

Value exponential_unit(Call& call) {
  const Value x = call.operand();
  const Value negative = (exp(x * call.real("input_scale", 1)) - 1) * call.real("alpha", 1);
  return rectified(x, negative) * call.real("scale", 1);
}

Value gaussian_unit(Call& call) {
  return (call.choice<bool>("approximate", {{"none", false}, {"tanh", true}}) ? tanh_gelu : gelu)(call.operand());
}

Value parametric_relu(Call& call) {
  const Value x = call.operand();
  const Value slopes = flattened(call.operand("weight"));
  return rectified(x, x * (slopes.dim(0) == 1 ? as_scalar(slopes) : per_channel(slopes, x)));
}

Value randomized_relu(Call& call) {
  call.ignore("noise");
  if (call.flag("training")) unsupported("training = True is not supported; call model.eval() before exporting");
  return leaky_relu(call.operand(), (call.real("lower", 1.0 / 8) + call.real("upper", 1.0 / 3)) / 2);
}

Value thresholded(Call& call) {
  const Value x = call.operand();
  return where(less_equal(x, call.operand("threshold")), call.operand("value"), x);
}

Value smooth_relu(Call& call) {
  return scaled_softplus(call.operand(), call.real("beta", 1), call.real("threshold", 20));
}

}  // namespace

Operators activation_operators() {
  return {
      {"celu", [](Call& call) { return celu(call.operand(), call.real("alpha", 1)); }},
      {"elu", exponential_unit},
      {"gelu", gaussian_unit},
      {"glu", [](Call& call) { return glu(call.operand(), call.integer("dim", -1)); }},
      {"hardshrink", [](Call& call) { return hard_shrink(call.operand(), call.real("lambd", 0.5)); }},
      {"hardsigmoid", [](Call& call) { return hard_sigmoid(call.operand(), 1.0 / 6, 0.5); }},
      {"hardswish", activation<hard_swish>},
      {"hardtanh", [](Call& call) { return clamp(call.operand(), call.real("min_val", -1), call.real("max_val", 1)); }},
      {"leaky_relu", [](Call& call) { return leaky_relu(call.operand(), call.real("negative_slope", 0.01)); }},
      {"log_sigmoid", activation<log_sigmoid>},
      {"mish", activation<mish>},
      {"prelu", parametric_relu},
      {"relu", activation<relu>},
      {"relu6", [](Call& call) { return clamp(call.operand(), 0, 6); }},
      {"rrelu", randomized_relu},
      {"rrelu_with_noise_functional", randomized_relu},
      {"selu", activation<standard_selu>},
      {"sigmoid", activation<sigmoid>},
      {"silu", [](Call& call) { return swish(call.operand()); }},
      {"softplus", smooth_relu},
      {"softshrink", [](Call& call) { return soft_shrink(call.operand(), call.real("lambd", 0.5)); }},
      {"threshold", thresholded},
  };
}

}  // namespace kiln::pytorch
