#include "passes/orient_contractions.h"

#include <algorithm>
#include <set>

#include "ops/dots.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

Value orient(const Node& node, Values operands, Weights& weights) {
  ops::Einsum spec = ops::Einsum::of(node);
  const Shape& shape = node.types[0].shape;
  std::int64_t axis = std::ssize(shape) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  if (axis < 0 || ops::has_label(spec.left, spec.result[axis]) == ops::has_label(spec.right, spec.result[axis]))
    return {};

  const char column = spec.result[axis];
  const bool on_left = ops::has_label(spec.left, column);
  std::string& labels = on_left ? spec.left : spec.right;
  Value& operand = operands[on_left ? 0 : 1];
  if (!weights.contains(operand) && std::set(labels.begin(), labels.end()).size() == labels.size()) {
    const std::string given = labels;
    std::ranges::sort(labels, {}, [&](char label) {
      return std::tuple(ops::word_length(node) > 1 && label == given.back(), label == column,
                        !ops::has_label(spec.result, label), given.find(label));
    });
    operand = ops::transpose(operand, permutation_between(given, labels));
  }

  const std::string wanted = spec.result;
  std::ranges::sort(spec.result.begin(), spec.result.begin() + axis, {},
                    [&](char label) { return std::pair(!ops::has_label(labels, label), wanted.find(label)); });
  if (!moves_elements(shape, permutation_between(wanted, spec.result))) spec.result = wanted;
  Attributes attributes = node.attributes;
  attributes.set("spec", to_string(spec));
  return ops::transpose(ops::emit(*node.op, operands, attributes), permutation_between(spec.result, wanted));
}

}  // namespace

Graph orient_contractions(const Graph& graph) {
  Weights weights;
  return rewrite(graph, orient_contractions, [&](Rewriter& rewriter, const Node& node) {
    const Value oriented = node.is(Primitive::kContract) ? orient(node, rewriter.operands(node), weights) : Value();
    return oriented ? Values{oriented} : rewriter.copy(node).results();
  });
}

}  // namespace kiln::passes
