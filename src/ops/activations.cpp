#include "ops/activations.h"

#include <numbers>

#include "ops/map.h"
#include "ops/registry.h"

namespace kiln::ops {
namespace {

/// The composite that computes `Formula` in `compute_type`.
template <Value (*Formula)(Value)>
constexpr Op activation(std::string_view name) {
  return {.name = name, .arity = 1, .body = [](const Values& operands, const Attributes&) -> Values {
            const DType dtype = operands[0].dtype();
            return {cast(Formula(cast(operands[0], compute_type(dtype))), dtype)};
          }};
}

Value relu_formula(Value x) { return maximum(x, scalar_like(x, 0)); }
Value sigmoid_formula(Value x) { return 1.0 / (exp(-x) + 1); }
Value gelu_formula(Value x) { return x * ((erf(x * (1 / std::numbers::sqrt2)) + 1) * 0.5); }

const Op kRelu = activation<relu_formula>("relu");
const Op kSigmoid = activation<sigmoid_formula>("sigmoid");
const Op kGelu = activation<gelu_formula>("gelu");

}  // namespace

Family activation_ops() { return {&kRelu, &kSigmoid, &kGelu}; }

Value relu(Value x) { return emit(kRelu, {x}); }
Value sigmoid(Value x) { return emit(kSigmoid, {x}); }
Value gelu(Value x) { return emit(kGelu, {x}); }

}  // namespace kiln::ops
