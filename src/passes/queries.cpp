#include "passes/queries.h"

#include <algorithm>

namespace kiln::passes {

bool is_small(const Shape& shape) { return is_static(shape) && product(shape).value() <= kMostElementsRead; }

const Tensor* small_constant(Value x) {
  return x->is(Primitive::kConstant) && is_small(x.shape()) ? &x->attributes.tensor("value") : nullptr;
}

Value behind_views(Value x) {
  while (x->op->is_view()) x = x->operands[0];
  return x;
}

std::vector<const Graph*> regions_of(const Node& node) {
  if (node.op->factors) return {};  // most nodes, whose attributes then need not be fetched from memory
  std::vector<const Graph*> regions;
  for (const auto& [name, attribute] : node.attributes.entries()) {
    if (const auto* region = std::get_if<Region>(&attribute.value)) regions.push_back(region->get());
  }
  return regions;
}

void for_each_node(const Graph& graph, const std::function<void(const Node&)>& visit) {
  for (const Node* node : graph.nodes()) {
    visit(*node);
    for (const Graph* region : regions_of(*node)) for_each_node(*region, visit);
  }
}

bool contains(const Node& node, Primitive primitive) {
  return node.is(primitive) || std::ranges::any_of(regions_of(node), [&](const Graph* region) {
           return std::ranges::any_of(region->nodes(), [&](const Node* inner) { return contains(*inner, primitive); });
         });
}

bool Weights::contains(Value value) {
  while (is_weight_.size() <= value->id) {
    const Node& node = *value.graph().nodes()[is_weight_.size()];
    const bool comes_from_outside = node.is(Primitive::kParameter) || node.is(Primitive::kExternal);
    is_weight_.push_back(!comes_from_outside && std::ranges::all_of(node.operands, [&](Value operand) {
      return is_weight_[operand->id];
    }) && node.mentioned_symbols().empty());
  }
  return is_weight_[value->id];
}

}  // namespace kiln::passes
