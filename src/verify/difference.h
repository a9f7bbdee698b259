// The measure by which an output is right.
#pragma once

#include <optional>
#include <string>

#include "ir/tensor.h"

namespace kiln::verification {

/// How `actual` differs from `expected`, in words, or nothing if it is right.
///
/// Integers are exact. Floats are within a share, which depends on the type, of the largest expected magnitude, and
/// NaNs and infinities are in the same places.
std::optional<std::string> difference(const Tensor& actual, const Tensor& expected);

}  // namespace kiln::verification
