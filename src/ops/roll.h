#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Moves each element `shift` places up `axis`. Those that leave at one end come back at the other.
Value roll(Value x, std::int64_t axis, const Dim& shift);

}  // namespace kiln::ops
