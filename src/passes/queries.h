// What several passes ask of a graph.
#pragma once

#include <functional>
#include <vector>

#include "ir/graph.h"

namespace kiln::passes {

/// The most elements of a tensor that a pass reads or computes. It covers shapes, indices and most biases; anything
/// larger stays unread until the artifact is written.
inline constexpr std::int64_t kMostElementsRead = 1024;

bool is_small(const Shape& shape);
/// The value of `x`, if it is a small constant.
const Tensor* small_constant(Value x);
/// The first value above `x` that is not a view.
Value behind_views(Value x);

std::vector<const Graph*> regions_of(const Node& node);
/// Those in regions too, at any depth.
void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit);
/// Whether `node` is that primitive, or has one in its regions at any depth.
bool contains(const Node& node, Primitive primitive);

/// The values of one graph that depend on no input, no symbol and no external call. The graph may grow between
/// questions.
class Weights {
 public:
  bool contains(Value value);

 private:
  std::vector<bool> is_weight_;
};

}  // namespace kiln::passes
