#include "passes/planar_convolutions.h"

#include <algorithm>
#include <cmath>

#include "ir/estimates.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// Loads along a line are not aligned, and the image and the result may have to be transposed.
constexpr double kLeastGain = 1.6;
constexpr double kLeastTerms = 8;

/// The share of the lanes that an axis keeps busy.
double fill_of(const Dim& extent, double lanes) {
  return typical(extent) / (std::ceil(typical(extent) / lanes) * lanes);
}

Value planar(const Node& node, const Values& operands, const Target& target) {
  const Value windows = operands[0];
  const Value image = windows->operands[0];
  Einsum spec = Einsum::of(node);
  Ints axes = windows->attributes.integers("axes");
  const std::int64_t along = axes.back();
  const std::size_t column = spec.result.find(spec.left[along]);
  const Shape& shape = node.types[0].shape;
  if (windows->attributes.dims("strides").back() != 1 || column == std::string::npos) return {};

  std::size_t last = shape.size() - 1;
  while (last > column && shape[last] == 1) --last;
  const double lanes = target.vector_bytes / 4.0;
  const double present = fill_of(last == column ? 1 : shape[last], lanes);
  if (fill_of(shape[column], lanes) < kLeastGain * present || typical(product(node.factors().reduced)) < kLeastTerms)
    return {};

  // The spatial axes go last, and the others keep their order.
  Ints order = all_axes(image.rank());
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  order.insert(order.end(), axes.begin(), axes.end());
  spec.left.replace(0, order.size(), permuted(spec.left, order));
  spec.result += spec.result[column];
  spec.result.erase(column, 1);

  Attributes sliding = windows->attributes;
  sliding.set("axes", axes_between(image.rank() - std::ssize(axes), image.rank()));
  Attributes attributes = node.attributes;
  attributes.set("spec", to_string(spec));
  const Value planes = emit(*windows->op, {transposed(image, order)}, sliding);
  return move_axis(emit(*node.op, {planes, operands[1]}, attributes), -1, column);
}

}  // namespace

Graph planar_convolutions(const Graph& graph, const Target& target) {
  const auto pass = [&](const Graph& region) { return planar_convolutions(region, target); };
  return pruned(rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    const bool convolves = node.is(Primitive::kContract) && node.operands[0]->is(Primitive::kWindow) &&
                           !node.operands[0]->attributes.dims("axes").empty();
    const Value result = convolves ? planar(node, rewriter.operands(node), target) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
