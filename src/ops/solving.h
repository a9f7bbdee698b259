// Linear systems and determinants. The matrices are floats, in the last two axes.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The `x` for which `matmul(matrix, x)` is `right`, by Gauss-Jordan elimination with partial pivoting. The batch axes
/// broadcast. A singular matrix gives infinities or NaNs.
Value solve(Value matrix, Value right);
Value inverse(Value x);

/// By Gaussian elimination with partial pivoting.
Value determinant(Value x);

/// The lower triangle whose product with its transpose is `x`, of which only the lower triangle is read.
Value cholesky(Value x);

}  // namespace kiln::ops
