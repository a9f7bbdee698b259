// A bitcast between types of different sizes.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// A narrower type has a new last axis, with the low bytes first. A wider one takes such an axis away.
Value reinterpret(Value x, DType to);

}  // namespace kiln::ops
