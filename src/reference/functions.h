// What each function of ir/scalar.h does to elements.
#pragma once

#include "ir/scalar.h"
#include "reference/rows.h"

namespace kiln::reference {

/// The type that `dtype` is computed in: float32, float64, int64 or uint64. Narrowing the result makes integers wrap.
DType working_type(DType dtype);

using RowFunction = void (*)(Row);

/// Applies `function` to operands of a working type. The result has that type too, or is bool for a comparison.
/// Select and the casts only move elements, and are not here.
RowFunction row_function(Function function, DType dtype);

}  // namespace kiln::reference
