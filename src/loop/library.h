// The functions of floats that are left to the C library.
#pragma once

#include "loop/expression.h"

namespace kiln::loop {

/// Calls abi::Services::math for each lane. A function of one operand ignores `y`.
Expression call_library(Function function, Expression x, Expression y);

}  // namespace kiln::loop
