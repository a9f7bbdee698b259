// A graph as its author sees it: a layer for each node of the source.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln::analysis {

/// An input, an output, or the neighbouring nodes that have the same origins.
struct Layer {
  Origins sources;
  /// Or "input" or "output".
  std::vector<std::string> operators;
  /// Of its last result.
  std::string type;
  /// Earlier layers.
  std::set<std::int64_t> reads;
  /// The types of what it reads that depends on no input, scalars aside.
  std::vector<std::string> weights;
  Dim multiply_accumulates;
};

/// An input comes just before its first reader, and an output just after what computes it. `products` has the
/// multiply-accumulates of each node.
std::vector<Layer> layers_of(const Graph& graph, const std::vector<Dim>& products);

std::int64_t depth_of(const std::vector<Layer>& layers);

}  // namespace kiln::analysis
