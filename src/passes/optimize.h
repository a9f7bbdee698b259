// The graph passes, in order.
#pragma once

#include <functional>
#include <string_view>

#include "ir/graph.h"

namespace kiln {

/// An equivalent graph with the same signature, of primitives only and with no dead nodes. No large weight is read.
/// `after_stage`, if there is one, sees the result of each pass.
Graph optimize(const Graph& graph, const std::function<void(std::string_view stage, const Graph&)>& after_stage = {});

}  // namespace kiln
