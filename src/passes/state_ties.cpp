#include "passes/state_ties.h"

#include <algorithm>
#include <set>
#include <utility>

#include "passes/queries.h"

namespace kiln::passes {
namespace {

using Dims = std::set<Dim, DimOrder>;

void collect_checks(const Graph& graph, Dims& zeros) {
  for (const Node* node : graph.nodes()) {
    if (node->is(Primitive::kCheck)) zeros.insert(node->attributes.dim("zero"));
    for (const Graph* region : regions_of(*node)) collect_checks(*region, zeros);
  }
}

/// What `symbol`, which becomes `next` in a call, has to be: a size, or one of the extents that a caller has `given`.
std::optional<Dim> find_tie(const Dim& symbol, const Dim& next, const Dims& given, const Dims& zeros,
                            const Ties& ties) {
  if (given.contains(symbol)) return symbol;
  if (next.is_constant()) return next;
  for (const Dim& extent : given) {
    const auto equates = [&](const Dim& zero) {
      return tied(zero, ties) == symbol - extent || tied(zero, ties) == extent - symbol;
    };
    if (next == max(symbol, extent) && !extent.is_constant()) return extent;  // they are broadcast together
    if (std::ranges::any_of(zeros, equates)) return extent;
  }
  return std::nullopt;
}

}  // namespace

Dim tied(const Dim& dim, const Ties& ties) {
  return substitute(dim, [&](const Atom& leaf) {
    const auto tie = ties.find(Dim::symbol(leaf.name));
    return tie == ties.end() ? std::nullopt : std::optional(tie->second);
  });
}

Ties find_ties(const Graph& graph, const Pairs& pairs) {
  Dims given;
  for (int input = 0; input < std::ssize(graph.inputs()); ++input) {
    const Shape& shape = graph.inputs()[input].value.shape();
    if (std::ranges::count(pairs, input, &Pairs::value_type::second) == 0) given.insert(shape.begin(), shape.end());
  }
  Dims zeros;
  collect_checks(graph, zeros);
  Ties ties;
  for (bool changed = true; std::exchange(changed, false);) {
    for (const auto& [output, input] : pairs) {
      const Shape& shape = graph.inputs()[input].value.shape();
      for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].is_constant() || ties.contains(shape[axis])) continue;
        const Dim next = tied(graph.outputs()[output].value.dim(axis), ties);
        if (const auto tie = find_tie(shape[axis], next, given, zeros, ties))
          changed = ties.emplace(shape[axis], *tie).second;
      }
    }
  }
  return ties;
}

}  // namespace kiln::passes
