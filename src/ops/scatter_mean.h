// A scatter that averages.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// As `scatter`, but each element becomes the mean of itself and its updates. Integers round down, and never overflow.
Value scatter_mean(Value table, Value updates, const Values& indices);

}  // namespace kiln::ops
