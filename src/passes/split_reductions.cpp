#include "passes/split_reductions.h"

#include <algorithm>

#include "ir/estimates.h"
#include "ops/reductions.h"
#include "ops/views.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// Storing a partial result and loading it again costs as much as this many taps.
constexpr double kTapsPerStore = 8;
/// A part is a task's worth, and has terms enough to make its result small.
constexpr double kElementsInPart = 16384;
constexpr std::int64_t kLeastTerms = 16;
constexpr std::int64_t kLeastParts = 4;

Value by_window_axes(const Node& node, Value windows) {
  if (!windows->is(Primitive::kWindow)) return {};
  Value x = windows->operands[0];
  if (node.attributes.integers("axes") != axes_between(x.rank(), windows.rank())) return {};
  const Ints axes = windows->attributes.integers("axes");
  const Shape& sizes = windows->attributes.dims("sizes");
  const Ints strides = windows->attributes.integers("strides");
  const Ints dilations = windows->attributes.integers("dilations");

  double taps = 0;
  for (std::size_t i = 0; i < axes.size(); ++i) taps = taps * strides[i] + typical(sizes[i]) + kTapsPerStore;
  if (taps >= typical(product(sizes))) return {};
  for (std::size_t i = 0; i < axes.size(); ++i)
    x = reduce(combiner_of(node), window(x, {axes[i]}, {sizes[i]}, {strides[i]}, {dilations[i]}), {-1});
  return x;
}

Value by_parts(const Node& node, Value x) {
  Ints axes = node.attributes.integers("axes");
  const auto outer = std::ranges::find_if(axes, [&](std::int64_t axis) { return x.dim(axis) != 1; });
  if (outer == axes.end() || x->is(Primitive::kWindow)) return {};
  const std::int64_t axis = *outer;
  const auto after = x.shape().begin() + axis;
  if (modest(product({x.shape().begin(), after})) >= kLeastParts || typical(*after) < kLeastParts ||
      modest(product({after, x.shape().end()})) < kLeastParts * kElementsInPart) {
    return {};
  }

  // A part is one position along that axis, if that has terms enough, or else a run of them.
  if (typical(product(node.factors().reduced)) < kLeastTerms * typical(*after)) {
    if (!after->is_constant()) return {};
    std::int64_t run =
        std::max<std::int64_t>(kElementsInPart / typical(product({after + 1, x.shape().end()})), kLeastTerms);
    while (run >= kLeastTerms && after->value() % run != 0) --run;
    if (run < kLeastTerms) return {};
    Shape shape = x.shape();
    shape[axis] = run;
    shape.insert(shape.begin() + axis, after->value() / run);
    x = reshape(x, shape);
    std::for_each(outer, axes.end(), [](std::int64_t& later) { ++later; });
  } else {
    axes.erase(outer);
  }
  x = reduce(combiner_of(node), reduce(combiner_of(node), x, axes, kKeepDims), {axis});
  return reshape(x, node.types[0].shape);
}

}  // namespace

Graph split_reductions(const Graph& graph) {
  Weights weights;
  return pruned(rewrite(graph, split_reductions, [&](Rewriter& rewriter, const Node& node) {
    // Partial results of a narrow float would be rounded.
    if (node.is(Primitive::kReduce) && compute_type(node.types[0].dtype) == node.types[0].dtype) {
      const Value x = rewriter.operands(node)[0];
      for (const auto split : {by_window_axes, by_parts}) {
        if (const Value result = weights.contains(x) ? Value() : split(node, x)) return Values{result};
      }
    }
    return rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
