#include "passes/keep_channels.h"

#include <algorithm>

#include "ops/reductions.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// Whether `x` is, but for maps and concats, the transpose that a convolution leaves.
bool has_channels_last(Value x) {
  constexpr int kMostSteps = 16;
  for (int step = 0; step < kMostSteps && (x->is(Primitive::kMap) || x->is(Primitive::kConcat)); ++step) {
    const auto varying = std::ranges::find_if(x->operands, [](Value y) { return !y->is(Primitive::kBroadcast); });
    if (varying == x->operands.end()) return false;
    x = *varying;
  }
  return x->is(Primitive::kTranspose) && x->attributes.integers("permutation")[1] == x.rank() - 1;
}

/// The image [batch, channels, spatial...] that `x` holds as [batch, groups, the rest...], if it does.
Value image_of(Value x) {
  if (!x->is(Primitive::kReshape) || x.rank() < 3) return {};
  const Value image = x->operands[0];
  const bool groups = image.rank() >= 3 && image.dim(0) == x.dim(0) && image.dim(1).is_constant() &&
                      x.dim(1).is_constant() && provably_at_most(1, x.dim(1)) && exact_div(image.dim(1), x.dim(1)) &&
                      product(image.shape()) == product(x.shape());
  return groups && has_channels_last(image) ? image : Value();
}

Shape grouped_channels(Value image, const Dim& groups) {
  return {image.dim(0), groups, floor_div(image.dim(1), groups)};
}

/// `x` in the shape of `image`, if it only repeats one element for each group.
Value spread_over(Value x, Value image) {
  if (!is_plain_broadcast(x)) return {};
  Shape source = aligned(x->operands[0].shape(), x.rank());
  if (product({source.begin() + 2, source.end()}) != 1) return {};
  source.resize(3);
  Shape channels(image.rank(), 1);
  std::copy_n(image.shape().begin(), 2, channels.begin());
  const Value repeated = broadcast_to(reshape(x->operands[0], source), grouped_channels(image, x.dim(1)));
  return broadcast_to(reshape(repeated, channels), image.shape());
}

Value map_on_image(const Node& node, Values operands, Value image) {
  for (Value& operand : operands) {
    const bool is_alike = operand->is(Primitive::kReshape) && operand->operands[0].shape() == image.shape();
    operand = is_alike ? operand->operands[0] : spread_over(operand, image);
    if (!operand) return {};
  }
  return reshape(image.graph().add_like(node, operands).result(), node.types[0].shape);
}

Value reduce_on_image(const Node& node, Value image) {
  const Value rows = node.operands[0];
  if (node.attributes.integers("axes") != axes_between(2, rows.rank()) || compute_type(rows.dtype()) != rows.dtype())
    return {};
  const Value channels = reduce(combiner_of(node), image, axes_between(2, image.rank()));
  return reduce(combiner_of(node), reshape(channels, grouped_channels(image, rows.dim(1))), {2});
}

}  // namespace

Graph keep_channels(const Graph& graph) {
  return pruned(rewrite(graph, keep_channels, [&](Rewriter& rewriter, const Node& node) {
    const Values operands = rewriter.operands(node);
    if (node.is(Primitive::kReshape)) {
      const Value image = image_of(operands[0]);
      if (image && image.shape() == node.types[0].shape) return Values{image};
    }
    if (!node.is(Primitive::kMap) && !node.is(Primitive::kReduce)) return rewriter.copy(node).results();
    for (const Value& operand : operands) {
      const Value image = image_of(operand);
      if (!image) continue;
      const Value result =
          node.is(Primitive::kMap) ? map_on_image(node, operands, image) : reduce_on_image(node, image);
      if (result) return Values{result};
    }
    return rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
