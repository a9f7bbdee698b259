// Casts between any two element types, in native instructions.
#pragma once

#include "loop/expression.h"

namespace kiln::loop {

/// As `Function::kCast`.
Expression convert(Expression x, DType to);

}  // namespace kiln::loop
