#include "verify/blame.h"

#include <algorithm>
#include <map>
#include <set>

#include "ops/random.h"
#include "passes/queries.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln::verification {
namespace {

/// One of `count` steps that is wrong while the one before it, if any, is right. The last is known to be wrong.
std::size_t bisect(std::size_t count, const std::function<bool(std::size_t)>& is_right) {
  std::size_t low = 0;
  std::size_t high = count - 1;
  while (low < high) {
    const std::size_t middle = (low + high) / 2;
    if (is_right(middle)) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return high;
}

/// The last node of each run that came from one node of the source model.
std::vector<const Node*> source_ends(const Graph& graph) {
  std::vector<const Node*> ends;
  for (const Node* node : graph.nodes()) {
    if (node->is(Primitive::kParameter) || node->is(Primitive::kConstant)) continue;
    if (!ends.empty() && ends.back()->origins == node->origins) ends.pop_back();
    ends.push_back(node);
  }
  return ends;
}

/// `graph` up to `last`. Its only new outputs are the values that later nodes read: to expose every value would stop
/// the rewrites and the fusion that are being looked for.
Graph prefix(const Graph& graph, const Node& last) {
  Graph result = graph.sibling();
  std::map<Value, Value> copies;
  for (const auto& [name, value] : graph.inputs()) copies[value] = result.add_input(name, value.type());

  std::set<Value> read_later;
  for (const Node* node : graph.nodes()) {
    if (node->id > last.id) {
      read_later.insert(node->operands.begin(), node->operands.end());
    } else if (!node->is(Primitive::kParameter)) {
      Values operands;
      for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
      result.set_origins(node->origins);
      for (const Value& copy : result.add_like(*node, operands).results()) copies[node->result(copy.index())] = copy;
    }
  }
  for (const auto& [name, value, alias] : graph.outputs()) {
    if (copies.contains(value)) result.add_output(cat(result.outputs().size()), copies.at(value), alias);
  }
  for (const Value& value : read_later) {
    if (!copies.contains(value) || value->is(Primitive::kParameter) || value->is(Primitive::kConstant)) continue;
    result.add_output(cat(result.outputs().size()), copies.at(value));
  }
  return result;
}

/// `graph` is known to compile wrongly.
std::optional<std::string> faulty_pass(const Graph& graph, const Tensors& inputs, const Pipeline& pipeline,
                                       const Compiler& compile) {
  const Tensors expected = interpret(graph, inputs);
  std::vector<Graph> stages;
  stages.reserve(pipeline.passes.size());
  for (const NamedPass& pass : pipeline.passes) stages.push_back(pass.run(stages.empty() ? graph : stages.back()));
  const auto is_right = [&](std::size_t stage) {
    return gives([&](const Tensors& given) { return interpret(stages[stage], given); }, inputs, expected);
  };
  if (!is_right(stages.size() - 1)) return std::string(pipeline.passes[bisect(stages.size(), is_right)].name);
  const Pipeline unfused{pipeline.target, pipeline.passes, false};
  if (pipeline.fusion && gives(compile(graph, unfused), inputs, expected)) return std::string(kFusion);
  return std::nullopt;
}

}  // namespace

const Node* unseeded_node(const Graph& graph) {
  for (const Node* node : graph.nodes()) {
    if (ops::is_entropy(*node)) return node;
    for (const Graph* region : passes::regions_of(*node)) {
      if (const Node* inner = unseeded_node(*region)) return inner;
    }
  }
  return nullptr;
}

std::optional<Blame> blame(const Graph& graph, const Tensors& inputs, const Pipeline& pipeline,
                           const Compiler& compile) {
  const auto is_right = [&](const Graph& part) {
    return gives(compile(part, pipeline), inputs, interpret(part, inputs));
  };
  if (is_right(graph)) return std::nullopt;
  const std::vector<const Node*> ends = source_ends(graph);
  if (ends.empty()) return Blame{"", faulty_pass(graph, inputs, pipeline, compile)};

  const Node& first = *ends[bisect(ends.size(), [&](std::size_t end) { return is_right(prefix(graph, *ends[end])); })];
  return Blame{join(first.origins), &first == ends.back()
                                        ? faulty_pass(graph, inputs, pipeline, compile)
                                        : faulty_pass(prefix(graph, first), inputs, pipeline, compile)};
}

}  // namespace kiln::verification
