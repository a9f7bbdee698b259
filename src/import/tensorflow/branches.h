// Conditionals of either version.
#pragma once

#include <functional>

#include "import/tensorflow/operand.h"

namespace kiln::tensorflow {

/// Adds the work of one side to a draft, and gives its results. It may be called more than once.
using Side = std::function<Operands(Draft&, std::size_t side)>;

/// `selector` is a bool or an integer. One that is no side's number takes the last.
Operands run_branches(Draft& draft, Value selector, std::size_t sides, const Side& side);

}  // namespace kiln::tensorflow
