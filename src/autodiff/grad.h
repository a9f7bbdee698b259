// A graph's gradients, as another graph.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln::autodiff {

struct Gradients {
  /// An output. Its elements are summed.
  std::string of;
  /// Inputs and named weights.
  std::vector<std::string> sources;
  bool recompute = false;
};

/// A graph with the inputs and the state of `graph`. Its outputs are `of`, and then "grad." and the name of each
/// source.
Graph grad(const Graph& graph, const Gradients& request);

}  // namespace kiln::autodiff
