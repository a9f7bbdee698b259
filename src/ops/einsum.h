// Einstein summation, in terms of contractions.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace kiln::ops {

/// NumPy's, with ellipses, an implicit result and axes of one that broadcast. Operands are contracted from the left.
Value einsum(std::string_view equation, const Values& operands);

}  // namespace kiln::ops
