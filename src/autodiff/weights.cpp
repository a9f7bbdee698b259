#include "autodiff/weights.h"

#include "ops/normalization.h"
#include "ops/training_mode.h"
#include "passes/queries.h"

namespace kiln::autodiff {

std::vector<Weight> weights_of(const Graph& graph) {
  using namespace ops;
  std::vector<Weight> weights;
  std::set<std::string> seen;
  std::set<std::string> statistics;
  passes::for_each_node(graph, [&](const Node& node) {
    if (const std::optional<WeightName> name = weight_name(node); name && seen.insert(name->name).second)
      weights.push_back({*name, node.result()});
    if (!is_batch_norm(node) && !is_training_batch_norm(node)) return;
    for (Value x : {node.operands[3], node.operands[4]}) {
      while (!weight_name(x.node()) && x->operands.size() == 1) x = x->operands[0];
      if (const std::optional<WeightName> name = weight_name(x.node())) statistics.insert(name->name);
    }
  });
  for (Weight& weight : weights) weight.name.is_parameter &= !statistics.contains(weight.name.name);
  return weights;
}

}  // namespace kiln::autodiff
