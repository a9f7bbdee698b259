#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The intersection over the union of each of `boxes` [box, 4] with the one at `place`. A box is two opposite corners.
Value overlaps_with(Value boxes, Value place);

}  // namespace kiln::ops
