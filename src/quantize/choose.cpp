#include "quantize/choose.h"

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/quantization.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "quantize/layers.h"
#include "reference/interpreter.h"
#include "support/text.h"

namespace kiln::quantize {
namespace {

using namespace ops;

Value extreme(Function which, Value x) { return cast(reduce(which, x, axes_between(0, x.rank())), DType::kFloat64); }

/// Empty if there is none.
std::string reason_to_stay(const Layer& layer, const Request& request) {
  if (!layer.has_weight()) return "it has no weight";
  const Value weight = layer.weight();
  const bool is_float16 = request.weights == Storage::kFloat16;
  if (is_dequantize(passes::behind_views(weight).node())) return "its weight is quantised already";
  if (size_of(weight.dtype()) == 2 && (is_float16 || request.weights == Storage::kBfloat16))
    return "its weight has 16 bits already";
  if (request.quantizes_inputs) {
    if (!layer.node->is(Primitive::kContract)) return "it is a table";
    if (layer.is_in_region) return "it is in a branch or a loop";
    if (weight.dtype() != DType::kFloat32) return cat("it is ", weight.dtype());
  } else if (passes::is_small(weight.shape())) {
    return "its weight is small";
  }
  const double largest = evaluate(extreme(Function::kMax, abs(weight))).float_at(0);
  return largest <= greatest_finite(is_float16 ? DType::kFloat16 : DType::kBfloat16)
             ? ""
             : "its weight is too large, or not finite";
}

struct Span {
  double low = 0;
  double high = 0;
};

/// Of the input of each layer, with 0. The high end is NaN if there is one.
std::vector<Span> measure_inputs(const Graph& graph, const std::vector<Layer>& layers, const Batches& batches,
                                 const Compiler& compile) {
  Values ends;
  Graph probe = passes::rewrite(graph, passes::copy_of, [&](passes::Rewriter& rewriter, const Node& node) {
    const Node& copy = rewriter.copy(node);
    if (const auto layer = std::ranges::find(layers, &node, &Layer::node); layer != layers.end()) {
      const Value x = Layer{.node = &copy, .weight_side = layer->weight_side}.input();
      ends.insert(ends.end(), {extreme(Function::kMin, x), extreme(Function::kMax, x)});
    }
    return copy.results();
  });
  for (const Value& end : ends) probe.add_output(cat("end ", probe.outputs().size()), end);

  const verification::Engine engine = compile(probe);
  std::vector<Span> spans(layers.size());
  for (const verification::Tensors& inputs : batches) {
    const verification::Tensors outputs = engine(inputs);
    auto next = outputs.end() - std::ssize(ends);
    for (Span& span : spans) {
      span.low = std::min(span.low, next++->float_at(0));
      const double high = next++->float_at(0);
      span.high = std::isnan(high) ? high : std::max(span.high, high);
    }
  }
  return spans;
}

}  // namespace

Choice choose_recipe(const Graph& graph, const Request& request, const Batches& batches, const Compiler& compile) {
  const Graph expanded = with_layers(graph);
  Choice choice;
  std::vector<Layer> layers;
  for (const Layer& layer : find_layers(expanded)) {
    if (const std::string reason = reason_to_stay(layer, request); reason.empty()) {
      layers.push_back(layer);
    } else {
      choice.float_layers.push_back({layer.name, reason});
    }
  }
  const std::vector<Span> spans = request.quantizes_inputs && !layers.empty()
                                      ? measure_inputs(expanded, layers, batches, compile)
                                      : std::vector<Span>();
  for (std::size_t i = 0; i < layers.size(); ++i) {
    LayerRecipe layer{layers[i].name, product(layers[i].weight().shape()).value(), request.weights, request.block_size};
    if (request.quantizes_inputs) {
      const float scale = (spans[i].high - spans[i].low) / UINT8_MAX;
      if (!std::isnormal(scale)) {
        choice.float_layers.push_back(
            {layer.name, std::isfinite(scale) ? "its input was always zero" : "its input was not finite"});
        continue;
      }
      layer.input = {scale, std::min<std::int64_t>(std::llround(-spans[i].low / scale), UINT8_MAX)};
    }
    choice.recipe.push_back(layer);
  }
  return choice;
}

}  // namespace kiln::quantize
