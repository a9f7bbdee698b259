#include "ops/gradients.h"

#include "ops/arithmetic.h"
#include "ops/registry.h"

namespace kiln::ops {
namespace {

Factors same_elements(const Node& node) {
  Factors factors{node.operands[0].shape()};
  factors.operands = {factors.result_index()};
  return factors;
}

const Op kStopGradient{"stop_gradient", Primitive::kReshape, 1, same_elements};
const Op kBarrier{.name = "barrier",
                  .primitive = Primitive::kMap,
                  .arity = 1,
                  .factors = same_elements,
                  .function = Function::kBitcast};
const Op kScaleGradient{
    .name = "scale_gradient",
    .arity = 2,
    .body = [](const Values& operands, const Attributes&) { return Values{operands[0]}; },
    .gradient = [](const Node& node, Value gradient) { return Values{gradient * node.operands[1]}; }};

}  // namespace

Family gradient_ops() { return {&kStopGradient, &kBarrier, &kScaleGradient}; }

Value scale_gradient(Value x, Value factor) {
  return is_float(x.dtype()) ? emit(kScaleGradient, {x, cast(factor, x.dtype())}) : x;
}

Value stop_gradient(Value x) { return is_float(x.dtype()) ? emit(kStopGradient, {x}) : x; }
bool is_stop_gradient(const Node& node) { return node.op == &kStopGradient; }

Value flat_at_zero(Value x) {
  const Value is_zero = equal(x, scalar_like(x, 0));
  return where(is_zero, stop_gradient(x), x);
}

Value barrier(Value x) { return x.dtype() == DType::kBool ? x : emit(kBarrier, {x}); }
bool is_barrier(const Node& node) { return node.op == &kBarrier; }

// It is the slope that is replaced, and not the product, so that the gradient of this is right where `gradient` is
// zero.
Value times_slope(Value gradient, Value slope) {
  const Value zero = scalar_like(slope, 0);
  const Value is_needed = map(Function::kNot, {equal(gradient, zero)});
  return gradient * where(map(Function::kOr, {is_needed, is_finite(slope)}), slope, zero);
}

}  // namespace kiln::ops
