#include "quantize/errors.h"

#include <algorithm>
#include <cmath>

#include "quantize/apply.h"
#include "quantize/layers.h"

namespace kiln::quantize {
namespace {

using verification::Tensors;

/// Masks use the largest floats to mean "never". They would make any error look small.
constexpr double kLargestOrdinary = 1e30;

class Tally {
 public:
  void add(const Tensor& actual, const Tensor& expected) {
    is_float_ = is_float(expected.dtype());
    const bool is_alike = actual.shape() == expected.shape();
    for (std::int64_t i = 0; i < expected.size(); ++i) {
      const double wanted = expected.float_at(i);
      if (!(std::abs(wanted) < kLargestOrdinary)) continue;
      const double got = is_alike ? actual.float_at(i) : 0;
      const double gap = std::isfinite(got) ? std::abs(got - wanted) : kLargestOrdinary;
      wrong_ += is_float_ ? gap * gap : gap > 0;
      all_ += is_float_ ? wanted * wanted : 1;
      largest_ = std::max(largest_, gap);
    }
  }

  double relative() const {
    const double share = all_ > 0 ? wrong_ / all_ : wrong_ > 0;
    return is_float_ ? std::sqrt(share) : share;
  }
  double largest() const { return largest_; }

 private:
  bool is_float_ = true;
  double wrong_ = 0;
  double all_ = 0;
  double largest_ = 0;
};

}  // namespace

std::vector<OutputError> output_errors(const Graph& graph, const Recipe& recipe, const Batches& batches,
                                       const Compiler& compile) {
  const verification::Engine original = compile(graph);
  const verification::Engine quantized = compile(apply_recipe(graph, recipe));
  std::vector<Tally> tallies(graph.outputs().size());
  for (const Tensors& inputs : batches) {
    const Tensors expected = original(inputs);
    const Tensors actual = quantized(inputs);
    for (std::size_t i = 0; i < tallies.size(); ++i) tallies[i].add(actual[i], expected[i]);
  }
  std::vector<OutputError> errors;
  for (const Tally& tally : tallies)
    errors.push_back({graph.outputs()[errors.size()].name, tally.relative(), tally.largest()});
  return errors;
}

std::vector<LayerError> layer_errors(const Graph& graph, const Recipe& recipe, const Batches& batches,
                                     const Compiler& compile) {
  const Graph expanded = with_layers(graph);
  const std::vector<Layer> layers = find_layers(expanded);
  Recipe outermost = recipe;
  std::erase_if(outermost, [&](const LayerRecipe& layer) {
    return std::ranges::find(layers, layer.name, &Layer::name)->is_in_region;
  });
  if (outermost.empty()) return {};

  const verification::Engine engine = compile(with_switches(graph, outermost));
  const auto run_with = [&](std::size_t chosen) {
    Ints switches(outermost.size());
    if (chosen < switches.size()) switches[chosen] = 1;
    Tensors inputs = batches.front();
    inputs.push_back(Tensor::of_integers(DType::kBool, {std::ssize(switches)}, switches));
    return engine(inputs);
  };
  const Tensors expected = run_with(outermost.size());
  std::vector<LayerError> errors;
  for (const LayerRecipe& layer : outermost) {
    const Tensors actual = run_with(errors.size());
    double worst = 0;
    for (std::size_t i = 0; i < expected.size(); ++i) {
      Tally tally;
      tally.add(actual[i], expected[i]);
      worst = std::max(worst, tally.relative());
    }
    errors.push_back({layer.name, worst});
  }
  std::ranges::sort(errors, {}, [](const LayerError& each) { return std::pair(-each.relative, each.name); });
  return errors;
}

}  // namespace kiln::quantize
