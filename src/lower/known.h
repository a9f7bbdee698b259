// Which values need no kernel.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace kiln::lower {

enum class Known {
  kAtRunTime,
  /// A few instructions on its index give each element, so it is computed wherever it is used.
  kByFormula,
  /// So is this, from weights that are stored narrow.
  kUnpacked,
  /// It depends on no input, and is computed as the artifact is written.
  kAsWeight,
};

/// For each node, by its id. A broadcast of a weight is not a weight: it would grow the artifact.
/// Nor, unless the graph `always_runs`, is anything whose indices may turn out to be wrong.
std::vector<Known> classify(const Graph& graph, bool always_runs);

}  // namespace kiln::lower
