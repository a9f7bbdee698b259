// The C library's functions, for generated code.
#pragma once

#include "abi/abi.h"

namespace kiln::runtime {

/// The service abi::Services::math.
double math(abi::MathFunction function, double x, double y);

}  // namespace kiln::runtime
