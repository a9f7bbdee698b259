// When a view is too costly to look through.
#pragma once

#include "ir/graph.h"

namespace kiln::lower {

/// The views under a contraction or a reduction that should be stored, because its inner loop would otherwise divide
/// or gather, over and over, to find the same elements.
Values views_to_stage(const Node& anchor);
/// The same for the table of a gather that takes each of its slices several times, as a resize does.
bool is_table_to_stage(const Node& gather);

/// Whether vectors of `anchor` are still vectors in the last of `views`, each of which views the one before.
bool keeps_columns(Value anchor, const std::vector<const Node*>& views);

}  // namespace kiln::lower
