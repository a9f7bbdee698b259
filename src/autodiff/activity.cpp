#include "autodiff/activity.h"

#include <algorithm>

#include "ops/gradients.h"

namespace kiln::autodiff {
namespace {

Flags active_outputs(const Graph& region, const Flags& inputs) {
  const std::set<Value> active = active_values(region, flagged(inputs_of(region), inputs));
  Flags outputs;
  for (const Graph::Output& output : region.outputs()) outputs.push_back(active.contains(output.value));
  return outputs;
}

Flags active_results(const Node& node, const Flags& operands) {
  const Flags after_condition(operands.begin() + 1, operands.end());
  if (node.is(Primitive::kWhile)) return active_in_loop(node, after_condition);
  if (node.is(Primitive::kIf)) {
    Flags either = active_outputs(node.attributes.region("then"), after_condition);
    const Flags other = active_outputs(node.attributes.region("else"), after_condition);
    for (std::size_t i = 0; i < either.size(); ++i) either[i] = either[i] || other[i];
    return either;
  }
  const auto is_number = [](Value x) { return is_float(x.dtype()); };
  const bool has_bits =
      node.is(Function::kBitcast) || !std::ranges::all_of(flagged(node.operands, operands), is_number);
  Flags results;
  for (const Type& type : node.types) results.push_back(is_float(type.dtype) || (has_bits && is_integer(type.dtype)));
  return results;
}

}  // namespace

std::set<Value> active_values(const Graph& graph, const Values& sources) {
  std::set<Value> active(sources.begin(), sources.end());
  for (const Node* node : graph.nodes()) {
    Flags operands;
    for (const Value& operand : node->operands) operands.push_back(active.contains(operand));
    if (std::ranges::count(operands, true) == 0 || ops::is_stop_gradient(*node)) continue;
    for (const Value& result : flagged(node->results(), active_results(*node, operands))) active.insert(result);
  }
  return active;
}

Flags active_in_loop(const Node& loop, Flags at_first) {
  while (true) {
    const Flags next = active_outputs(loop.attributes.region("body"), at_first);
    Flags wider = at_first;
    for (std::size_t i = 0; i < loop.types.size(); ++i) wider[i] = wider[i] || next[i + 1];
    if (wider == at_first) return wider;
    at_first = std::move(wider);
  }
}

Values flagged(const Values& values, const Flags& flags) {
  Values chosen;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (flags[i]) chosen.push_back(values[i]);
  }
  return chosen;
}

Values inputs_of(const Graph& graph) {
  Values inputs;
  for (const Graph::Input& input : graph.inputs()) inputs.push_back(input.value);
  return inputs;
}

}  // namespace kiln::autodiff
