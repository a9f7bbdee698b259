#include "passes/hoist_products.h"

#include <algorithm>

#include "ir/uses.h"
#include "ops/ops.h"
#include "ops/registry.h"
#include "passes/dead_code.h"
#include "passes/loop_rows.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

using namespace ops;

template <typename T>
std::vector<T> with_first(T first, std::vector<T> rest) {
  rest.insert(rest.begin(), std::move(first));
  return rest;
}

/// The costly rows that what stays in the loop reads. Views of them stay too, since those cost nothing.
std::set<Value> rows_to_hoist(const Graph& body, const LoopRows& rows) {
  std::set<Value> hoisted;
  const auto read = [&](Value x) {
    if (rows.row(x) && rows.row(x)->is_costly) hoisted.insert(behind_views(x));
  };
  for (const Node* node : body.nodes()) {
    if (node->types.empty() || !rows.row(node->result())) std::ranges::for_each(node->operands, read);
  }
  std::ranges::for_each(body.outputs(), read, &Graph::Output::value);
  return hoisted;
}

Value contract_rows(const Node& node, const Values& operands, const LoopRows& rows) {
  Einsum spec = Einsum::of(node);
  std::int64_t unused = 0;
  while ((spec.left + spec.right).find(letters(unused, 1)) != std::string::npos) ++unused;
  const std::string letter = letters(unused, 1);
  if (rows.row(node.operands[0])) spec.left.insert(0, letter);
  if (rows.row(node.operands[1])) spec.right.insert(0, letter);
  spec.result.insert(0, letter);
  Attributes attributes = node.attributes;
  attributes.set("spec", to_string(spec));
  return emit(*node.op, operands, attributes);
}

/// `node` for all its rows at once. Each of `operands` is a table of rows, or else is fixed.
Value table_of(const Node& node, Values operands, const LoopRows& rows) {
  const Dim& count = rows.row(node.result())->rows;
  const Shape shape = with_first(count, node.result().shape());
  const Value first = operands[0];
  switch (node.op->primitive) {
    case Primitive::kGather: return first;
    case Primitive::kSlice: return reshape(move_axis(first, *rows.moving_axis(node), 0), shape);
    case Primitive::kContract: return contract_rows(node, operands, rows);
    case Primitive::kReshape: return reshape(first, shape);
    case Primitive::kBroadcast:
      return broadcast_to(expand_dims(first, axes_between(1, 1 + std::ssize(shape) - first.rank())), shape);
    case Primitive::kTranspose: {
      Ints permutation{0};
      for (const std::int64_t axis : node.attributes.integers("permutation")) permutation.push_back(axis + 1);
      return transpose(first, permutation);
    }
    default:
      for (Value& operand : operands) operand = broadcast_to(operand, shape);
      return first.graph().add_like(node, operands).result();
  }
}

/// Adds to `outside` the table of each of `wanted`. `given` are the operands of the loop for the inputs of its body.
Values compute_tables(const Graph& body, const LoopRows& rows, const std::set<Value>& wanted, const Values& given,
                      Graph& outside) {
  std::set<Value> needed = wanted;
  for (auto node = body.nodes().rbegin(); node != body.nodes().rend(); ++node) {
    if ((*node)->types.empty() || !needed.contains((*node)->result())) continue;
    needed.insert((*node)->operands.begin(), (*node)->operands.end() - ((*node)->is(Primitive::kGather) ? 1 : 0));
  }
  std::map<Value, Value> copies;
  for (std::size_t i = 0; i < given.size(); ++i) copies[body.inputs()[i].value] = given[i];
  for (const Value& x : needed) {
    if (x->is(Primitive::kParameter)) continue;
    Values operands;
    for (const Value& operand : x->operands) operands.push_back(copies[operand]);
    outside.set_origins(x->origins);
    copies[x] = rows.row(x) ? table_of(x.node(), operands, rows) : outside.add_like(x.node(), operands).result();
  }
  Values tables;
  for (const Value& x : wanted) tables.push_back(copies.at(x));
  return tables;
}

/// `body`, with a last input for each of `tables`, from which it takes that one of `hoisted`.
Graph take_from_tables(const Graph& body, const LoopRows& rows, const std::set<Value>& hoisted, const Values& tables) {
  auto table = tables.begin();
  std::map<Value, Value> copies;
  return pruned(rewrite(body, remove_dead_code, [&](Rewriter& rewriter, const Node& node) -> Values {
    const Node& copy = rewriter.copy(node);
    for (std::size_t i = 0; i < node.operands.size(); ++i) copies[node.operands[i]] = copy.operands[i];
    if (node.types.empty() || !hoisted.contains(node.result())) return copy.results();
    Graph& graph = rewriter.graph();
    const Value input = graph.add_input(cat("rows", graph.inputs().size()), (table++)->type());
    const auto& position = rows.row(node.result())->position;
    if (const auto* index = std::get_if<Value>(&position)) return {gather(input, {copies.at(*index)})};
    return {squeeze(slice_axis(input, 0, std::get<Dim>(position), 1), {0})};
  }));
}

/// Drops the inputs after the first `carried` that nothing reads, and their places in `given`.
Graph without_unread(const Graph& body, std::size_t carried, Values& given) {
  const std::vector<int> uses = count_uses(body);
  Graph result = body.sibling();
  std::map<Value, Value> copies;
  Values kept;
  for (std::size_t i = 0; i < given.size(); ++i) {
    const auto& [name, value] = body.inputs()[i];
    if (i >= carried && uses[value->id] == 0) continue;
    copies[value] = result.add_input(name, value.type());
    kept.push_back(given[i]);
  }
  for (const Node* node : body.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    Values operands;
    for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
    result.set_origins(node->origins);
    for (const Value& copy : result.add_like(*node, operands).results()) copies[node->result(copy.index())] = copy;
  }
  for (const auto& [name, value, alias] : body.outputs()) result.add_output(name, copies.at(value), alias);
  given = kept;
  return result;
}

Values hoist_from(Rewriter& rewriter, const Node& node) {
  if (!node.is(Primitive::kWhile)) return rewriter.copy(node).results();
  const Graph& body = node.attributes.region("body");
  const LoopRows rows(node);
  const std::set<Value> hoisted = rows_to_hoist(body, rows);
  if (hoisted.empty()) return rewriter.copy(node).results();

  Graph& graph = rewriter.graph();
  const Values operands = rewriter.operands(node);
  Values given(operands.begin() + 1, operands.end());
  const Values tables = compute_tables(body, rows, hoisted, given, graph);
  given.insert(given.end(), tables.begin(), tables.end());
  const Graph lighter = without_unread(take_from_tables(body, rows, hoisted, tables), node.types.size(), given);
  Node loop = node;
  loop.attributes.set("body", std::make_shared<const Graph>(hoist_products(lighter)));
  graph.set_origins(node.origins);
  return graph.add_like(loop, with_first(operands[0], given)).results();
}

}  // namespace

Graph hoist_products(const Graph& graph) { return pruned(rewrite(graph, hoist_products, hoist_from)); }

}  // namespace kiln::passes
