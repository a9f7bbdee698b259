// Python's arithmetic, on the scalars that stand for its numbers: a bool, an int64 or a float64.
#pragma once

#include <string_view>

#include "import/datum.h"
#include "import/evaluator.h"

namespace kiln::pytorch {

/// For a flag, an integer or a real.
DType type_of_number(const Datum& number);
Value number_as(Graph& graph, const Datum& number, DType dtype);

/// Applies a function of Python's `operator` or `math`, or one of PyTorch's on symbolic numbers. It is named without
/// its module.
Value calculate(Evaluator& evaluator, std::string_view function, Values operands);

}  // namespace kiln::pytorch
