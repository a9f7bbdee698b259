// Run-time checks on the elements of a tensor.
#pragma once

#include <string>

#include "ops/control.h"

namespace kiln::ops {

/// Fails the run unless every element of the bool tensor `condition` is true.
void require_all(Value condition, const Message& message);

/// Fails the run unless every element of the int64 tensor `x` is from `low` to `high`. `role` is what an element is.
void require_within(Value x, const Dim& low, const Dim& high, const std::string& role);

}  // namespace kiln::ops
