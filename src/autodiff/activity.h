// Which values change, by a little, when some others do.
#pragma once

#include <set>
#include <vector>

#include "ir/graph.h"

namespace kiln::autodiff {

using Flags = std::vector<bool>;

/// `sources` and the floats that depend on them. So that a way through a bitcast is not taken for none, integers that
/// hold the bits of such floats count too.
std::set<Value> active_values(const Graph& graph, const Values& sources);

/// The inputs of the body of `loop` that are active in some iteration, if `at_first` are in the first.
Flags active_in_loop(const Node& loop, Flags at_first);

/// Those of `values` whose flag is set.
Values flagged(const Values& values, const Flags& flags);
Values inputs_of(const Graph& graph);

}  // namespace kiln::autodiff
