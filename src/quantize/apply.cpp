#include "quantize/apply.h"

#include <algorithm>
#include <map>

#include "ops/ops.h"
#include "ops/quantization.h"
#include "passes/dead_code.h"
#include "passes/integer_arithmetic.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "quantize/weights.h"
#include "support/error.h"

namespace kiln::quantize {
namespace {

using namespace ops;

Value rounded(Value x, const InputCodes& codes) {
  const Value scale = scalar(x.graph(), DType::kFloat32, codes.scale);
  const Value zero = scalar(x.graph(), DType::kUint8, codes.zero_point);
  return dequantize(ops::quantize(cast(x, DType::kFloat32), scale, zero, DType::kUint8, Scaling::kByReciprocal), scale,
                    zero, x.dtype());
}

/// Rounds what `x` is a rearrangement of.
Value rounded_input(Value x, const InputCodes& codes) {
  if (!is_rearranged(x)) return rounded(x, codes);
  Values operands = x->operands;
  operands[0] = rounded_input(operands[0], codes);
  return passes::redo(x.node(), operands);
}

std::string unused_name(const Graph& graph) {
  std::string name = "switches";
  while (std::ranges::count(graph.inputs(), name, &Graph::Input::name) > 0) name += "_";
  return name;
}

class Quantizer {
 public:
  Quantizer(const Graph& graph, const Recipe& recipe) : recipe_(recipe), layers_(find_layers(graph)) {
    for (const LayerRecipe& wanted : recipe) {
      const auto layer = std::ranges::find(layers_, wanted.name, &Layer::name);
      if (layer == layers_.end() || !layer->has_weight() || product(layer->weight().shape()) != wanted.elements) {
        fail("the recipe is for another model: this one has no layer ", quote(wanted.name), " with ", wanted.elements,
             " weights");
      }
      if (wanted.input && !layer->node->is(Primitive::kContract))
        fail("the recipe gives the table ", quote(wanted.name), " an input");
      chosen_.emplace(layer->node, std::pair(&*layer, &wanted));
    }
  }

  /// The results of quantised layers, through any activation or pool, are rounded for all who read them: so a residual
  /// stays in bytes. What a normalisation gives is rounded for its products alone, and so is what another layer wants
  /// in floats or in other codes.
  void share_inputs(const Graph& graph) {
    passes::Weights weights;
    std::vector<bool> follows_layer;
    for (const Node* node : graph.nodes()) {
      const bool passes_on = node->op->is_view() || node->is(Primitive::kMap) || node->is(Primitive::kPad) ||
                             (node->is(Primitive::kReduce) && combiner_of(*node) == Function::kMax);
      const auto follows = [&](Value x) { return follows_layer[x->id] || weights.contains(passes::behind_views(x)); };
      const auto found = chosen_.find(node);
      const bool is_integer = found != chosen_.end() && found->second.second->input;
      follows_layer.push_back(is_integer || (passes_on && std::ranges::all_of(node->operands, follows)));
      if (!is_integer) continue;
      const auto [layer, wanted] = found->second;
      if (follows_layer[layer->input()->id]) shared_.emplace(&layer->input().node(), *wanted->input);
    }
    for (const Graph::Output& output : graph.outputs()) shared_.erase(&passes::behind_views(output.value).node());
    for (const Layer& layer : layers_) {
      if (!layer.has_weight() || !layer.node->is(Primitive::kContract)) continue;
      const auto shared = shared_.find(&layer.input().node());
      const auto found = chosen_.find(layer.node);
      if (shared != shared_.end() && (found == chosen_.end() || found->second.second->input != shared->second))
        shared_.erase(shared);
    }
  }

  Graph run(const Graph& graph, bool has_switches) {
    Value switches;
    const auto pass = [&](const Graph& region) { return run(region, has_switches); };
    return passes::rewrite(graph, pass, [&](passes::Rewriter& rewriter, const Node& node) {
      Values results = rewriter.copy(node).results();
      if (const auto found = chosen_.find(&node);
          found != chosen_.end() && !(has_switches && found->second.first->is_in_region)) {
        const auto [layer, wanted] = found->second;
        const Value quantized = redo_layer(*layer, *wanted, results[0]->operands);
        if (has_switches && !switches)
          switches = rewriter.graph().add_input(unused_name(graph), {DType::kBool, {std::ssize(recipe_)}});
        results[0] = has_switches ? where(reshape(slice_axis(switches, 0, wanted - recipe_.data(), 1), {}), quantized,
                                          results[0])
                                  : quantized;
      }
      if (const auto found = shared_.find(&node); found != shared_.end())
        results[0] = rounded(results[0], found->second);
      return results;
    });
  }

 private:
  Value redo_layer(const Layer& layer, const LayerRecipe& wanted, Values operands) const try {
    operands[layer.weight_side] = rounded_weight(layer, operands[layer.weight_side], wanted);
    // Where the input is rounded already, and alike, the integer arithmetic drops the second time.
    if (wanted.input) operands[1 - layer.weight_side] = rounded_input(operands[1 - layer.weight_side], *wanted.input);
    return passes::redo(*layer.node, operands);
  } catch (const Error& error) {
    throw error.within(cat("cannot quantise the layer ", quote(layer.name)));
  }

  const Recipe& recipe_;
  std::vector<Layer> layers_;
  std::map<const Node*, std::pair<const Layer*, const LayerRecipe*>> chosen_;
  std::map<const Node*, InputCodes> shared_;
};

}  // namespace

Graph apply_recipe(const Graph& graph, const Recipe& recipe) {
  const Graph expanded = with_layers(graph);
  Quantizer quantizer(expanded, recipe);
  quantizer.share_inputs(expanded);
  return passes::use_integer_arithmetic(passes::remove_dead_code(quantizer.run(expanded, false)));
}

Graph with_switches(const Graph& graph, const Recipe& recipe) {
  const Graph expanded = with_layers(graph);
  return passes::use_integer_arithmetic(Quantizer(expanded, recipe).run(expanded, true));
}

}  // namespace kiln::quantize
