// Counts of what is in a graph, as it was read.
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "analysis/layers.h"
#include "ir/graph.h"

namespace kiln::analysis {

using Counts = std::map<std::string, std::int64_t>;

struct Weight {
  std::string name;
  std::string type;
  std::int64_t elements = 0;
  std::int64_t bytes = 0;
  std::int64_t zeros = 0;

  double sparsity() const { return elements == 0 ? 0 : static_cast<double>(zeros) / elements; }
};

/// The body of a loop counts once. Of two branches both count, but only the larger for its multiply-accumulates.
struct Summary {
  /// Those that compute something from an input.
  Counts operators;
  /// The most layers on a path from an input to an output.
  std::int64_t depth = 0;
  Dim multiply_accumulates;
  /// Whether each open size may be 1. That of an image cannot, if a window must fit in it.
  bool has_unit_sizes = true;
  /// The constants, but for scalars and shapes.
  std::vector<Weight> weights;
  /// For "main", each composite and each kind of region: how often it calls each other in all.
  std::map<std::string, Counts> calls;
  std::set<std::string> features;
  std::vector<Layer> layers;

  Weight all_weights() const;
  /// `dim` with each open size at 1, if that means anything.
  std::optional<std::int64_t> count(const Dim& dim) const;
};

/// Reads every weight.
Summary summarize(const Graph& graph);

}  // namespace kiln::analysis
