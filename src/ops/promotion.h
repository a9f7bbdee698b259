#pragma once

#include "support/dtype.h"

namespace kiln::ops {

/// The type that an operation on both gives, as in PyTorch and Paddle: any float beats any integer, and that a bool.
/// Within a kind it is the narrowest type that holds both.
DType promote_types(DType a, DType b);

/// 0 for bool, 1 for integers and 2 for floats.
int kind_of(DType dtype);

}  // namespace kiln::ops
