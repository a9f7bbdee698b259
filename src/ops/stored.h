// Weights that an artifact holds in less room than their numbers would take.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `stored(x)`, a view that changes nothing. The artifact holds `x`, and the maps and views of this are not folded into
/// a weight, but computed wherever they are read. Other passes would drop it, so only the last adds it.
Value stored(Value x);
bool is_stored(const Node& node);

}  // namespace kiln::ops
