// Ops that put tensors side by side. Lowering has their producers write straight into the result.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Primitive `concat {axis}`.
Value concat(Values parts, std::int64_t axis);

/// Primitive `pad(x, fill) {before, after}`: along each axis, that many copies of the scalar `fill` at either end. No
/// amount may be negative.
Value pad(Value x, Value fill, const Shape& before, const Shape& after);

}  // namespace kiln::ops
