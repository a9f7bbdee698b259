// Reads the text that printer.h writes.
#pragma once

#include <string_view>

#include "ir/graph.h"

namespace kiln {

/// Parses and verifies a graph. Values may have any names, `#` starts a comment, and the types of results may be left
/// out where they can be inferred. `find_op` gives null for a name that it does not know.
Graph parse_graph(std::string_view text, const Op* (*find_op)(std::string_view name));

}  // namespace kiln
