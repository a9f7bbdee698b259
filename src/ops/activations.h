// Activation functions, each a composite of that name. NaN goes through them all.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

Value relu(Value x);
Value sigmoid(Value x);
/// The exact one, with the error function.
Value gelu(Value x);
Value softplus(Value x);

}  // namespace kiln::ops
