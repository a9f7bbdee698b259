#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// An external call that a back end serves, with the attributes `text` and `words` of plugins/regions.h. Its buffers
/// are the operands, and then the results. Only compiled code can run it.
Values delegated(const std::string& text, const Shape& words, const Values& operands, std::vector<Type> results);
inline bool is_delegated(const Node& node) { return node.is(Primitive::kExternal) && node.attributes.has("words"); }

}  // namespace kiln::ops
