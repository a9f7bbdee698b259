// Marks that tell lowering how to hold a value.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `stored(x)`, a view that changes nothing. The artifact holds `x`, and the maps and views of this are not folded into
/// a weight, but computed wherever they are read. Other passes would drop it, so only the last adds it.
Value stored(Value x);
bool is_stored(const Node& node);

/// `packed(x)`, another such view, for one contraction to read. Each run copies `x` into the layout of a weight.
Value packed(Value x);
bool is_packed(const Node& node);

}  // namespace kiln::ops
