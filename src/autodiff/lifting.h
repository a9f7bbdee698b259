// Taking what a graph makes for itself, at any depth of regions, from one place in the outermost graph.
#pragma once

#include <functional>
#include <set>
#include <string>

#include "autodiff/weights.h"
#include "ops/random.h"

namespace kiln::autodiff {

/// Each of the weights `names` becomes what `provide` adds to the outermost graph. Fails if a name is that of two
/// weights that differ.
Graph lift_weights(const Graph& graph, const std::set<std::string>& names,
                   const std::function<Value(Graph&, const Weight&)>& provide);

/// Each node that holds one of `weights` itself, and not just its name or its numbers, becomes what `provide` adds.
Graph lift_same_weights(const Graph& graph, const std::vector<Weight>& weights,
                        const std::function<Value(Graph&, const Weight&)>& provide);

/// Every `entropy` becomes a function of the one key that `provide` adds, of its own place, and of the iterations of
/// the loops round it. So what is computed twice draws the same numbers.
Graph lift_entropy(const Graph& graph, const std::function<ops::Words(Graph&)>& provide);

}  // namespace kiln::autodiff
