// What normalisations share with other layers and operations.
#pragma once

#include "import/keras/call.h"

namespace kiln::keras {

/// A variable with the extents that `x` has along `axes`, in the type of `x` and shaped to broadcast against it. Null
/// if the layer has none.
Value variable_along(const Call& call, const std::string& name, Value x, const Ints& axes);

/// `x` with a length of one over `axes`, unless the square of its length is below `least_square`.
Value unit_length(Value x, const Ints& axes, double least_square);

}  // namespace kiln::keras
