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
constexpr double kLeastTermsOfPart = 96;
/// Each part is a node and a launch, so a sum of a million terms has parts that are longer than the cache would like.
constexpr double kMostParts = 64;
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

/// A product for each of several heads, whose rows are fused with what makes and uses them.
bool is_attention(const Node& node) {
  const Einsum spec = Einsum::of(node);
  const auto is_shared = [&](char label) { return std::ranges::count(spec.left + spec.right, label) > 1; };
  return std::ranges::any_of(spec.result, is_shared) && !node.operands[0]->is(Primitive::kWindow);
}

double terms_in_cache(const Target& target) { return std::max(kLeastTerms, target.level2_bytes / kBytesPerTerm); }

/// Gives the axis `label` of an operand a new one before it, which counts runs of that length.
void split_label(Value& x, std::string& labels, char label, char outer, const Dim& run) {
  const std::size_t axis = labels.find(label);
  Shape shape = x.shape();
  shape[axis] = run;
  shape.insert(shape.begin() + axis, floor_div(x.dim(axis), run));
  x = reshape(x, shape);
  labels.insert(axis, 1, outer);
}

/// A sum over a whole batch into a small result, as a weight's gradient is. Each part has a result of its own, so
/// threads can share them out.
Value side_by_side(const Node& node, Values operands, const Target& target) {
  Einsum spec = Einsum::of(node);
  std::string summed = spec.right;
  std::erase_if(summed, [&](char label) { return spec.result.find(label) != std::string::npos; });
  const auto is_once = [&](char label) {
    return std::ranges::count(spec.left, label) == 1 && std::ranges::count(summed, label) == 1;
  };
  if (summed.size() != spec.reduced().size() || !std::ranges::all_of(summed, is_once)) return {};

  // The inner axes stay whole while they fit.
  const auto extent_of = [&](char label) { return operands[1].dim(spec.right.find(label)); };
  const double wanted = terms_in_cache(target);
  const double all_terms = typical(product(node.factors().reduced));
  double terms = 1;
  while (!summed.empty() && extent_of(summed.back()).is_constant() &&
         terms * typical(extent_of(summed.back())) <= 2 * wanted) {
    terms *= typical(extent_of(summed.back()));
    summed.pop_back();
  }
  if (summed.empty()) return {};
  std::int64_t run = extent_of(summed.back()).is_constant() ? std::max<std::int64_t>(1.5 * wanted / terms, 1) : 1;
  while (run > 1 && extent_of(summed.back()).value() % run != 0) --run;
  terms *= run;
  const double partial_sums = all_terms / terms * typical(product(node.types[0].shape));
  const double read = typical(product(behind_views(operands[0]).shape())) + typical(product(operands[1].shape()));
  if (terms < kLeastTermsOfPart || partial_sums > read) return {};

  if (run > 1) {
    const std::string unused = letters(0, spec.left.size() + spec.right.size() + 1);
    const char outer = unused[unused.find_first_not_of(spec.left + spec.right)];
    split_label(operands[0], spec.left, summed.back(), outer, run);
    split_label(operands[1], spec.right, summed.back(), outer, run);
    summed.back() = outer;
  }
  spec.result = summed + spec.result;
  return sum(contract(operands[0], operands[1], spec), axes_between(0, std::ssize(summed)));
}

Value in_parts(const Node& node, const Values& operands, const Target& target) {
  const Einsum spec = Einsum::of(node);
  const Shape reduced = node.factors().reduced;
  const std::int64_t parts = std::lround(std::min(typical(product(reduced)) / terms_in_cache(target), kMostParts));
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

  const std::int64_t whole_line = kCacheLine / size_of(node.types[0].dtype);
  const std::int64_t line = longest->value() >= 2 * parts * whole_line ? whole_line : 1;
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
    const bool may_apply =
        node.is(Primitive::kContract) && node.types[0].dtype == DType::kFloat32 && !weights.contains(operands[0]);
    Value result;
    if (may_apply && weights.contains(operands[1])) {
      result = in_parts(node, operands, target);
    } else if (may_apply && !node.attributes.has("to") && !is_attention(node)) {
      result = side_by_side(node, operands, target);
      if (!result) result = in_parts(node, operands, target);
    }
    return result ? Values{result} : rewriter.copy(node).results();
  });
}

}  // namespace kiln::passes
