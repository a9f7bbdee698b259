// The parts of a model that can be quantised: its products, and its tables of embeddings.
#pragma once

#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln::quantize {

struct Layer {
  /// That of its node in the source model, with "#2" and so on where a node has several.
  std::string name;
  const Node* node;
  /// Which operand is its weight. Negative if neither is.
  int weight_side;
  bool is_in_region;

  bool has_weight() const { return weight_side >= 0; }
  Value weight() const { return node->operands[weight_side]; }
  /// The other operand of a product, before it is rearranged.
  Value input() const;
};

/// Whether `x` has the elements of its first operand, and perhaps zeros.
bool is_rearranged(Value x);

/// `graph` with its composites expanded, which is the form that has layers.
Graph with_layers(const Graph& graph);
std::vector<Layer> find_layers(const Graph& graph);

}  // namespace kiln::quantize
