#include "passes/rewriter.h"

#include <algorithm>
#include <map>

#include "passes/queries.h"
#include "support/error.h"

namespace kiln::passes {

Rewriter::Rewriter(const Graph& source, const Pass& pass)
    : graph_(source.sibling()), pass_(pass), replacements_(source.nodes().size()) {}

Values Rewriter::operands(const Node& node) const {
  Values values(node.operands.size());
  std::ranges::transform(node.operands, values.begin(), [&](Value operand) { return replacement(operand); });
  return values;
}

const Node& Rewriter::copy(const Node& node) {
  if (regions_of(node).empty()) return graph_.add_like(node, operands(node));
  Node rewritten = node;
  for (const auto& [name, attribute] : node.attributes.entries()) {
    if (const auto* region = std::get_if<Region>(&attribute.value)) {
      rewritten.attributes.set(name, std::make_shared<const Graph>(pass_(**region)));
    }
  }
  return graph_.add_like(rewritten, operands(node));
}

Graph rewrite(const Graph& source, const Pass& pass, const Rewriter::Visit& visit) {
  Rewriter rewriter(source, pass);
  Graph& graph = rewriter.graph_;
  for (const auto& [name, value] : source.inputs()) {
    graph.set_origins(value->origins);
    rewriter.replacements_[value->id] = {graph.add_input(name, value.type())};
  }
  for (const Node* node : source.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    graph.set_origins(node->origins);
    const Values& results = rewriter.replacements_[node->id] = visit(rewriter, *node);
    if (!results.empty() && !std::ranges::equal(results, node->types, {}, &Value::type)) {
      bug("a pass changed the types of ", node->op->name, ", which were ", *node->types);
    }
  }
  for (const auto& [name, value, alias] : source.outputs()) graph.add_output(name, rewriter.replacement(value), alias);
  graph.set_origins({});
  return std::move(graph);
}

Graph copy_of(const Graph& graph) {
  return rewrite(graph, copy_of, [](Rewriter& rewriter, const Node& node) { return rewriter.copy(node).results(); });
}

namespace {

std::map<Value, Value> copy_nodes(Graph& graph, const Graph& source, const Values& inputs) {
  std::map<Value, Value> copies;
  for (std::size_t i = 0; i < inputs.size(); ++i) copies[source.inputs()[i].value] = inputs[i];
  for (const Node* node : source.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    Values operands;
    for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
    graph.set_origins(node->origins);
    for (const Value& copy : graph.add_like(*node, operands).results()) copies[node->result(copy.index())] = copy;
  }
  graph.set_origins({});
  return copies;
}

}  // namespace

Values copy_into(Graph& graph, const Graph& source, const Values& inputs) {
  const std::map<Value, Value> copies = copy_nodes(graph, source, inputs);
  Values results;
  for (const Graph::Output& output : source.outputs()) results.push_back(copies.at(output.value));
  return results;
}

Graph with_outputs(const Graph& graph, const std::vector<Graph::Output>& outputs) {
  Graph result = graph.sibling();
  Values inputs;
  for (const auto& [name, value] : graph.inputs()) {
    result.set_origins(value->origins);
    inputs.push_back(result.add_input(name, value.type()));
  }
  const std::map<Value, Value> copies = copy_nodes(result, graph, inputs);
  for (const auto& [name, value, alias] : outputs) result.add_output(name, copies.at(value), alias);
  return result;
}

void merge_next_origins(const Node& a, const Node& b) {
  Origins origins = a.origins;
  origins.insert(b.origins.begin(), b.origins.end());
  a.graph->set_origins(std::move(origins));
}

}  // namespace kiln::passes
