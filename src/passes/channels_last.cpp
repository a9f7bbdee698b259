// An order is a permutation of a value's axes: the value is held as its transpose by that order. First each node takes
// the order that its operands come in. Then the parts of the graph where that does not pay are put back.
#include "passes/channels_last.h"

#include <algorithm>
#include <numeric>
#include <set>

#include "ops/registry.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/common_subexpressions.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

/// The orders in which a node takes its operands and gives its result.
struct Orders {
  Ints operands;
  Ints result;
};

/// For each node, its orders, or none if it stays as it is written.
using Plan = std::vector<std::optional<Orders>>;

Ints held_order(const Plan& plan, Value x) {
  if (x->is(Primitive::kTranspose)) {
    const Ints back = ops::inverse_permutation(x->attributes.integers("permutation"));
    return ops::permuted(back, held_order(plan, x->operands[0]));
  }
  return plan[x->id] ? plan[x->id]->result : all_axes(x.rank());
}

/// The order in which `node` takes `operand`. A pad's fill has none.
Ints wanted_order(const Plan& plan, const Node& node, Value operand) {
  return plan[node.id] && operand.rank() > 0 ? plan[node.id]->operands : all_axes(operand.rank());
}

// Proposing orders

/// Whether `x` is what a gather picks along an inner axis of a value that is held as written, as in a resize. The
/// transposes round such a gather undo each other, so they are no reason to move what follows.
bool is_picked_in_place(const Plan& plan, Value x) {
  if (!x->is(Primitive::kTranspose)) return false;
  const Value gather = x->operands[0];
  if (!gather->is(Primitive::kGather) || gather->operands.size() != 2 || gather->operands[1].rank() != 1) return false;
  const Value table = gather->operands[0];
  const Ints back = ops::inverse_permutation(x->attributes.integers("permutation"));
  return table->is(Primitive::kTranspose) && std::ranges::is_sorted(ops::permuted(back, held_order(plan, table)));
}

/// The order that the operands of `node` suggest, unless it is the written one.
std::optional<Ints> arriving_order(const Plan& plan, Weights& weights, const Node& node) {
  std::optional<Ints> of_unit_axes;
  bool any_as_written = false;
  for (const Value& operand : node.operands) {
    if (operand.rank() == 0 || operand->is(Primitive::kBroadcast) || weights.contains(operand)) continue;
    if (is_picked_in_place(plan, operand)) continue;
    Ints order = held_order(plan, operand);
    if (moves_elements(operand.shape(), order)) return order;
    if (std::ranges::is_sorted(order)) {
      any_as_written = true;
    } else if (!of_unit_axes) {
      of_unit_axes = std::move(order);
    }
  }
  return any_as_written ? std::nullopt : of_unit_axes;
}

Ints order_after_reduce(const Node& reduce, const Ints& order) {
  const Ints axes = reduce.attributes.integers("axes");
  Ints result;
  for (const std::int64_t axis : order) {
    const auto next = std::ranges::lower_bound(axes, axis);
    if (next == axes.end() || *next != axis) result.push_back(axis - (next - axes.begin()));
  }
  return result;
}

/// Whether `reshape` puts back, with extent one, the axes that a reduce dropped.
bool keeps_dims(const Node& reshape) {
  const Value reduced = reshape.operands[0];
  if (!reduced->is(Primitive::kReduce)) return false;
  Shape shape = reduced->operands[0].shape();
  for (const std::int64_t axis : reduced->attributes.integers("axes")) shape[axis] = 1;
  return shape == reshape.types[0].shape;
}

/// Each group of axes that the reshape splits or merges stays together, and goes where the innermost of them is held.
std::optional<Orders> reshape_orders(const Node& reshape, const Ints& held) {
  const Shape& from = reshape.operands[0].shape();
  const Shape& to = reshape.types[0].shape;
  auto groups = reshape_groups(from, to);
  if (!groups) return std::nullopt;
  const Ints places = ops::inverse_permutation(held);
  std::ranges::sort(*groups, {},
                    [&](const AxisGroup& group) { return std::ranges::max(ops::permuted(places, group.from)); });
  AxisGroup all;
  for (const AxisGroup& group : *groups) {
    all.from.insert(all.from.end(), group.from.begin(), group.from.end());
    all.to.insert(all.to.end(), group.to.begin(), group.to.end());
  }
  return Orders{all.from == without_unit_axes(held, from) ? held : around_unit_axes(from, all.from),
                around_unit_axes(to, all.to)};
}

std::optional<Orders> propose(const Plan& plan, Weights& weights, const Node& node) {
  if (node.is(Primitive::kReshape) && plan[node.operands[0]->id] && keeps_dims(node)) {
    const Orders& reduce = *plan[node.operands[0]->id];
    return Orders{reduce.result, reduce.operands};
  }
  const std::optional<Ints> order = arriving_order(plan, weights, node);
  if (!order) return std::nullopt;
  switch (node.op->primitive) {
    case Primitive::kMap:
    case Primitive::kPad:
    case Primitive::kConcat:
    case Primitive::kSlice: return Orders{*order, *order};
    case Primitive::kReduce: return Orders{*order, order_after_reduce(node, *order)};
    case Primitive::kReshape: return reshape_orders(node, *order);
    default: return std::nullopt;
  }
}

// Weighing them

/// Transposes and broadcasts are read in any order, by reading their operand in another.
bool is_transparent(const Node& node) { return node.is(Primitive::kTranspose) || node.is(Primitive::kBroadcast); }

/// The tensors that must be transposed under `plan`, each with the order that it must be brought into.
std::set<std::pair<Value, Ints>> transposes_needed(const Graph& graph, const Plan& plan, Weights& weights) {
  std::set<std::pair<Value, Ints>> needed;
  const auto want = [&](Value x, Ints order) {
    for (; is_transparent(x.node()); x = x->operands[0]) {
      order = x->is(Primitive::kBroadcast) ? operand_permutation(x.node(), order)
                                           : ops::permuted(x->attributes.integers("permutation"), order);
    }
    if (weights.contains(x)) return;
    order = without_unit_axes(order, x.shape());
    if (order != without_unit_axes(held_order(plan, x), x.shape())) needed.emplace(x, order);
  };
  for (const Node* node : graph.nodes()) {
    if (is_transparent(*node)) continue;
    for (const Value& operand : node->operands) want(operand, wanted_order(plan, *node, operand));
  }
  for (const Graph::Output& output : graph.outputs()) want(output.value, all_axes(output.value.rank()));
  return needed;
}

/// For each node, one node of its part. What `plan` says of one part has no bearing on the transposes in another.
std::vector<int> find_parts(const Graph& graph, const Plan& plan, Weights& weights) {
  std::vector<int> parts(plan.size());
  std::iota(parts.begin(), parts.end(), 0);
  const auto find = [&](int id) {
    while (parts[id] != id) id = parts[id] = parts[parts[id]];
    return id;
  };
  for (const Node* node : graph.nodes()) {
    if (!plan[node->id]) continue;
    for (Value x : node->operands) {
      while (is_transparent(x.node())) x = x->operands[0];
      if (x.rank() > 0 && !weights.contains(x)) parts[find(x->id)] = find(node->id);
    }
  }
  for (int id = 0; id < parts.size(); ++id) parts[id] = find(id);
  return parts;
}

Plan make_plan(const Graph& graph) {
  Weights weights;
  const Plan as_written(graph.nodes().size());
  Plan plan = as_written;
  for (const Node* node : graph.nodes()) plan[node->id] = propose(plan, weights, *node);

  const std::vector<int> parts = find_parts(graph, plan, weights);
  std::vector<int> saved(parts.size());
  for (const auto& [x, order] : transposes_needed(graph, as_written, weights)) ++saved[parts[x->id]];
  for (const auto& [x, order] : transposes_needed(graph, plan, weights)) --saved[parts[x->id]];
  // A tie goes to the plan: maps that come straight after a contraction can be its epilogue.
  for (int id = 0; id < parts.size(); ++id) {
    if (saved[parts[id]] < 0) plan[id].reset();
  }
  return plan;
}

// Carrying them out

Attributes reordered_attributes(const Node& node, const Orders& orders) {
  const Ints places = ops::inverse_permutation(orders.operands);
  Attributes attributes = node.attributes;
  if (node.is(Primitive::kConcat)) {
    attributes.set("axis", places[attributes.integer("axis")]);
  } else if (node.is(Primitive::kReduce)) {
    attributes.set("axes", ops::normalize_axes(ops::permuted(places, attributes.integers("axes")), places.size()));
  } else {
    // The lists of a pad, a slice and a reshape have an entry for each axis of the result.
    for (const auto& [name, attribute] : node.attributes.entries()) {
      if (const auto* list = std::get_if<Shape>(&attribute.value)) {
        attributes.set(name, ops::permuted(*list, orders.result));
      }
    }
  }
  return attributes;
}

}  // namespace

Graph channels_last(const Graph& graph) {
  const Plan plan = make_plan(graph);
  // Each node that moves is put between transposes, and those that meet merge.
  const auto visit = [&](Rewriter& rewriter, const Node& node) -> Values {
    Values operands = rewriter.operands(node);
    if (node.is(Primitive::kTranspose)) return {transposed(operands[0], node.attributes.integers("permutation"))};
    const std::optional<Orders>& orders = plan[node.id];
    if (!orders) return rewriter.copy(node).results();
    for (Value& operand : operands) operand = transposed(operand, wanted_order(plan, node, operand));
    const Value result = ops::emit(*node.op, operands, reordered_attributes(node, *orders));
    return {ops::transpose(result, ops::inverse_permutation(orders->result))};
  };
  return merge_common_subexpressions(pruned(rewrite(graph, channels_last, visit)));
}

}  // namespace kiln::passes
