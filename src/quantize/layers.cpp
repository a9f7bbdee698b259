#include "quantize/layers.h"

#include <algorithm>
#include <set>

#include "ops/ports.h"
#include "ops/quantization.h"
#include "ops/sources.h"
#include "passes/expand_composites.h"
#include "passes/queries.h"
#include "support/text.h"

namespace kiln::quantize {
namespace {

void add_layers(const Graph& graph, bool is_region, std::vector<Layer>& layers) {
  passes::Weights weights;
  for (const Node* node : graph.nodes()) {
    for (const Graph* region : passes::regions_of(*node)) add_layers(*region, true, layers);
    const bool is_product = node->is(Primitive::kContract);
    if ((!is_product && !node->is(Primitive::kGather)) || !is_float(node->types[0].dtype) ||
        weights.contains(node->result()))
      continue;
    const int side = weights.contains(node->operands[0])                 ? 0
                     : is_product && weights.contains(node->operands[1]) ? 1
                                                                         : -1;
    if (!is_product && (side < 0 || node->operands[0].rank() < node->operands.size())) continue;
    layers.push_back({node->origins.empty() ? "" : *node->origins.begin(), node, side, is_region});
  }
}

}  // namespace

bool is_rearranged(Value x) {
  if (x->is(Primitive::kPad)) return ops::uniform_value(x->operands[1]) == 0;
  return x->op->is_view() && !x->is(Primitive::kSlice);
}

Value Layer::input() const {
  Value x = node->operands[1 - weight_side];
  while (is_rearranged(x)) x = x->operands[0];
  return x;
}

Graph with_layers(const Graph& graph) {
  return passes::expand_composites_but(
      graph, [](const Node& node) { return ops::is_mark(node) || ops::is_quantize(node) || ops::is_dequantize(node); });
}

std::vector<Layer> find_layers(const Graph& graph) {
  std::vector<Layer> layers;
  add_layers(graph, false, layers);
  std::set<std::string> names;
  for (Layer& layer : layers) {
    const std::string given = layer.name;
    for (int count = 2; !names.insert(layer.name).second; ++count) layer.name = cat(given, "#", count);
  }
  return layers;
}

}  // namespace kiln::quantize
