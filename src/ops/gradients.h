// What the rules for gradients are written with.
#pragma once

#include "ops/map.h"

namespace kiln::ops {

/// `stop_gradient(x)`, a view that changes nothing, and through which no gradient flows.
Value stop_gradient(Value x);
bool is_stop_gradient(const Node& node);

/// Composite `scale_gradient(x, factor)`: `x` itself, whose gradient is multiplied by `factor`, which broadcasts to it.
Value scale_gradient(Value x, Value factor);

/// `x`, with no gradient where it is zero. The root of such a sum of squares has a gradient of zero there, and not NaN.
Value flat_at_zero(Value x);

/// `barrier(x)`, a map that changes nothing. What is computed from it is not merged with the same of `x`, and so is
/// computed again rather than kept.
Value barrier(Value x);
bool is_barrier(const Node& node);

/// `gradient * slope`, but zero where the gradient is, even if the slope is not finite. So what `where` did not choose
/// cannot spoil the gradient of what it chose.
Value times_slope(Value gradient, Value slope);

/// A composite of one operand. `Formula` gives its result, and `Gradient` that of the operand `x` from that of the
/// result `y`. Both compute in `compute_type`.
template <Value (*Formula)(Value x), Value (*Gradient)(Value gradient, Value x, Value y)>
constexpr Op elementwise(std::string_view name) {
  return {.name = name,
          .arity = 1,
          .body = [](const Values& operands, const Attributes&) -> Values {
            const DType dtype = operands[0].dtype();
            return {cast(Formula(cast(operands[0], compute_type(dtype))), dtype)};
          },
          .gradient = [](const Node& node, Value gradient) -> Values {
            const DType wide = compute_type(gradient.dtype());
            const Values given{cast(gradient, wide), cast(node.operands[0], wide), cast(node.result(), wide)};
            return {cast(Gradient(given[0], given[1], given[2]), gradient.dtype())};
          }};
}

}  // namespace kiln::ops
