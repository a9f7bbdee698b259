// Every function of ir/scalar.h, on every type, in native instructions.
#pragma once

#include "loop/expression.h"

namespace kiln::loop {

/// `to` is the type of the result. The operands must suit the function.
Register expand(Draft& draft, Function function, const std::vector<Register>& operands, DType to);

}  // namespace kiln::loop
