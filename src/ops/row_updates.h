#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The attribute with which a composite says that it takes a vector of rows, a value for each, some tables of one shape
/// and then scalars, and gives the tables back changed. An element of those depends only on the same element of the
/// tables, and of the values for its row. So a device can update the rows that it owns by itself.
inline constexpr const char* kUpdatesRows = "updates_rows";

inline bool updates_rows(const Node& node) { return node.attributes.has(kUpdatesRows); }

}  // namespace kiln::ops
