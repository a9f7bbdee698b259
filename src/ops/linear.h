// Linear algebra.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Composite `matmul {to}`: NumPy's, with batch axes that broadcast. `to` is that of `contract`.
Value matmul(Value a, Value b, std::optional<DType> to = {});

}  // namespace kiln::ops
