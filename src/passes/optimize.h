// The graph passes, in order.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "ir/graph.h"

namespace kiln {

struct NamedPass {
  std::string_view name;
  std::function<Graph(const Graph&)> run;
};

/// The passes that suit every target. Some are there more than once.
std::vector<NamedPass> optimizing_passes();

/// An equivalent graph with the same signature, of primitives only and with no dead nodes. No large weight is read.
/// `after_stage`, if there is one, sees the result of each of `passes`, of which there is at least one.
Graph optimize(const Graph& graph, const std::function<void(std::string_view stage, const Graph&)>& after_stage = {},
               const std::vector<NamedPass>& passes = optimizing_passes());

}  // namespace kiln
