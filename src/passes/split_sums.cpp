#include "passes/split_sums.h"

#include <algorithm>
#include <cmath>

#include "ir/estimates.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// Each term of a sum takes about this much of the cache: in some hundred rows, in a panel, and in the next.
constexpr double kBytesPerTerm = 1600;
/// Below this, writing the partial sums costs more than it saves.
constexpr double kLeastTerms = 768;
/// With fewer rows or columns the other operand is hardly read twice.
constexpr double kLeastRows = 4;
constexpr double kLeastColumns = 128;

/// How many elements of `shape` go along the `labels` that `others` lacks.
double own_size(const Shape& shape, const std::string& labels, const std::string& others) {
  double size = 1;
  for (std::size_t axis = 0; axis < labels.size(); ++axis) {
    if (others.find(labels[axis]) == std::string::npos) size *= typical(shape[axis]);
  }
  return size;
}

Value in_parts(const Node& node, const Values& operands, const Target& target) {
  const Einsum spec = Einsum::of(node);
  const Shape reduced = node.factors().reduced;
  const double terms = std::max(kLeastTerms, target.level2_bytes / kBytesPerTerm);
  const std::int64_t parts = std::lround(typical(product(reduced)) / terms);
  if (parts < 2 || !product(reduced).is_constant() ||
      own_size(operands[0].shape(), spec.left, spec.right) < kLeastRows ||
      own_size(operands[1].shape(), spec.right, spec.left) < kLeastColumns) {
    return {};
  }
  const auto longest = std::ranges::max_element(reduced, {}, typical);
  const char label = spec.reduced()[longest - reduced.begin()];
  if (std::ranges::count(spec.left, label) != 1 || std::ranges::count(spec.right, label) != 1) return {};
  const Decision decision{cat("sum of ", known_sizes(operands[0].shape()), " with ", known_sizes(operands[1].shape())),
                          {"in parts", "whole"},
                          node.origins};
  if (target.advisor && target.advisor(decision) != 0) return {};

  const std::int64_t line = kCacheLine / size_of(node.types[0].dtype);
  const std::int64_t size = ceil_div(*longest, parts * line).value() * line;
  Value total;
  for (std::int64_t first = 0; first < longest->value(); first += size) {
    const Dim count = min(size, *longest - first);
    const Value part = emit(*node.op,
                            {slice_axis(operands[0], spec.left.find(label), first, count),
                             slice_axis(operands[1], spec.right.find(label), first, count)},
                            node.attributes);
    total = total ? total + part : part;
  }
  return total;
}

}  // namespace

Graph split_sums(const Graph& graph, const Target& target) {
  Weights weights;
  const auto pass = [&](const Graph& region) { return split_sums(region, target); };
  return rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    const Values operands = rewriter.operands(node);
    const bool may_apply = node.is(Primitive::kContract) && node.types[0].dtype == DType::kFloat32 &&
                           weights.contains(operands[1]) && !weights.contains(operands[0]);
    const Value result = may_apply ? in_parts(node, operands, target) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  });
}

}  // namespace kiln::passes
