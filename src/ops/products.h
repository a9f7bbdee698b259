// Products of tensors that sum over no axis.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Of the vectors of three elements along `axis`.
Value cross(Value a, Value b, std::int64_t axis);
/// A copy of `b` for each element of `a`, times that element.
Value kronecker(Value a, Value b);

}  // namespace kiln::ops
