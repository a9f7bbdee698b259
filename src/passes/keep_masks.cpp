// A byte holds one column of eight rows, so vectors run along the columns both ways.
#include "passes/keep_masks.h"

#include <algorithm>
#include <map>

#include "ir/estimates.h"
#include "ops/ops.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

constexpr std::int64_t kBits = 8;
/// Anything smaller stays in the cache anyway.
constexpr double kLeastElements = 16384;
constexpr double kLeastColumns = 8;

Dim rows_of(const Shape& shape) { return product({shape.begin(), shape.end() - 1}); }

Value bit_of_each_row(Graph& graph) {
  const Value shifts = cast(reshape(iota(graph, kBits), {kBits, 1}), DType::kUint8);
  return map(Function::kShiftLeft, {scalar_like(shifts, 1), shifts});
}

Value as_bits(Value mask) {
  const Dim rows = rows_of(mask.shape());
  const Dim words = ceil_div(rows, kBits);
  mask = pad(reshape(mask, {rows, mask.dim(-1)}), scalar_like(mask, 0), {0, 0}, {words * kBits - rows, 0});
  const Value bits = bit_of_each_row(mask.graph());
  return reduce(Function::kOr, where(reshape(mask, {words, kBits, mask.dim(1)}), bits, scalar_like(bits, 0)), {1});
}

Value from_bits(Value words, const Shape& shape) {
  const Value bits = bit_of_each_row(words.graph());
  const Value all = broadcast_to(expand_dims(words, {1}), {words.dim(0), kBits, words.dim(1)});
  const auto of_each_element = [&](Value x) {
    x = reshape(broadcast_to(x, all.shape()), {words.dim(0) * kBits, shape.back()});
    return reshape(slice_axis(x, 0, 0, rows_of(shape)), shape);
  };
  const Value own = of_each_element(all);
  return cast(map(Function::kAnd, {own, of_each_element(bits)}), DType::kBool);
}

/// The operand that `node` compares with one number, if it is such a comparison and a large one.
std::optional<std::size_t> compared_operand(const Node& node) {
  if (!node.is(Function::kLess) && !node.is(Function::kLessEqual)) return std::nullopt;
  const Shape& shape = node.types[0].shape;
  if (typical(product(shape)) < kLeastElements || typical(rows_of(shape)) < kBits ||
      typical(shape.back()) < kLeastColumns)
    return std::nullopt;
  for (const std::size_t side : {0, 1}) {
    if (node.operands[side]->is(Primitive::kMap) && is_float(node.operands[side].dtype()) &&
        uniform_value(node.operands[1 - side]))
      return side;
  }
  return std::nullopt;
}

/// The comparisons that are worth making early, by the value that each compares.
std::map<Value, const Node*> find_late_comparisons(const Graph& graph) {
  // A value is read where the last reader of any view or pad of it is.
  const auto is_alias = [](const Node& node) { return node.op->is_view() || node.is(Primitive::kPad); };
  std::vector<int> stored(graph.nodes().size());
  std::vector<std::vector<int>> readers(graph.nodes().size());
  std::vector<int> contractions{0};  // before each node
  for (const Node* node : graph.nodes()) {
    stored[node->id] = is_alias(*node) ? stored[node->operands[0]->id] : node->id;
    contractions.push_back(contractions.back() + node->is(Primitive::kContract));
    for (const Value& operand : node->operands) {
      if (!is_alias(*node)) readers[stored[operand->id]].push_back(node->id);
    }
  }
  for (const Graph::Output& output : graph.outputs()) readers[stored[output.value->id]].push_back(stored.size());

  std::map<Value, const Node*> late;
  for (const Node* node : graph.nodes()) {
    const std::optional<std::size_t> side = compared_operand(*node);
    if (!side) continue;
    const std::vector<int>& all = readers[node->operands[*side]->id];
    if (all.size() < 2 || all.back() != node->id) continue;
    // The wait must be most of the tensor's life, and more than the one gradient that the mask is for.
    const int before_wait = contractions[all[all.size() - 2] + 1];
    const int used_for = before_wait - contractions[node->operands[*side]->id];
    if (contractions[node->id] - before_wait > std::max(used_for, 1)) late[node->operands[*side]] = node;
  }
  return late;
}

}  // namespace

Graph keep_masks(const Graph& graph) {
  const std::map<Value, const Node*> late = find_late_comparisons(graph);
  std::map<const Node*, Value> masks;
  return pruned(rewrite(graph, keep_masks, [&](Rewriter& rewriter, const Node& node) {
    if (masks.contains(&node)) return Values{from_bits(masks.at(&node), node.types[0].shape)};
    Values results = rewriter.copy(node).results();
    if (const auto found = results.size() == 1 ? late.find(node.result()) : late.end(); found != late.end()) {
      const Node& comparison = *found->second;
      const std::size_t side = *compared_operand(comparison);
      Values operands(2, scalar_like(results[0], *uniform_value(comparison.operands[1 - side])));
      operands[side] = results[0];
      masks[&comparison] = as_bits(map(*comparison.op->function, operands));
    }
    return results;
  }));
}

}  // namespace kiln::passes
