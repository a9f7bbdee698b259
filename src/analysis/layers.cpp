#include "analysis/layers.h"

#include <algorithm>
#include <map>

namespace kiln::analysis {
namespace {

constexpr const char* kInput = "input";
constexpr const char* kOutput = "output";

bool is_port(const Layer& layer) { return layer.operators[0] == kInput || layer.operators[0] == kOutput; }

class Grouping {
 public:
  explicit Grouping(const Graph& graph) {
    for (const auto& [name, value] : graph.inputs()) unread_.emplace(value->id, name);
  }

  void add(const Node& node, const Dim& products) {
    const auto is_variable = [&](Value x) { return unread_.contains(x->id) || places_.contains(x->id); };
    if (node.types.empty() || std::ranges::none_of(node.operands, is_variable)) return;
    std::set<std::int64_t> reads;
    std::vector<std::string> weights;
    for (const Value& x : node.operands) {
      if (is_variable(x)) reads.insert(place_of(x));
      if (!is_variable(x) && product(x.shape()) != 1) weights.push_back(to_string(x.type()));
    }
    if (node.origins.empty() || is_port(layers_.back()) || layers_.back().sources != *node.origins)
      layers_.push_back({node.origins});
    Layer& layer = layers_.back();
    reads.erase(places_[node.id] = std::ssize(layers_) - 1);
    layer.operators.emplace_back(node.op->name);
    layer.type = to_string(node.types[0]);
    layer.reads.merge(reads);
    layer.weights.insert(layer.weights.end(), weights.begin(), weights.end());
    layer.multiply_accumulates = layer.multiply_accumulates + products;
  }

  void add(const Graph::Output& output) {
    std::set<std::int64_t> reads;
    if (unread_.contains(output.value->id) || places_.contains(output.value->id)) reads.insert(place_of(output.value));
    layers_.push_back({{output.name}, {kOutput}, to_string(output.value.type()), reads});
  }

  std::vector<Layer> take() { return std::move(layers_); }

 private:
  std::int64_t place_of(Value x) {
    if (const auto input = unread_.extract(x->id)) {
      places_[x->id] = std::ssize(layers_);
      layers_.push_back({{input.mapped()}, {kInput}, to_string(x.type())});
    }
    return places_.at(x->id);
  }

  std::vector<Layer> layers_;
  std::map<int, std::string> unread_;
  std::map<int, std::int64_t> places_;
};

}  // namespace

std::vector<Layer> layers_of(const Graph& graph, const std::vector<Dim>& products) {
  std::multimap<int, const Graph::Output*> outputs;
  for (const Graph::Output& output : graph.outputs()) outputs.emplace(output.value->id, &output);
  Grouping grouping(graph);
  for (const Node* node : graph.nodes()) {
    grouping.add(*node, products[node->id]);
    for (auto [output, end] = outputs.equal_range(node->id); output != end; ++output) grouping.add(*output->second);
  }
  return grouping.take();
}

std::int64_t depth_of(const std::vector<Layer>& layers) {
  Ints depths;
  std::int64_t deepest = 0;
  for (const Layer& layer : layers) {
    std::int64_t depth = 0;
    for (const std::int64_t earlier : layer.reads) depth = std::max(depth, depths[earlier]);
    depths.push_back(depth + !is_port(layer));
    if (layer.operators[0] == kOutput) deepest = std::max(deepest, depth);
  }
  return deepest;
}

}  // namespace kiln::analysis
