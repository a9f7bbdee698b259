// The determinant.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Of the square matrices of floats in the last two axes, by Gaussian elimination with partial pivoting.
Value determinant(Value x);

}  // namespace kiln::ops
