#include "train/weights.h"

#include <algorithm>

#include "autodiff/lifting.h"
#include "ir/uses.h"
#include "ops/control.h"
#include "ops/map.h"
#include "ops/ports.h"
#include "ops/training_mode.h"
#include "passes/dead_code.h"
#include "passes/expand_composites.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace kiln::train {
namespace {

using namespace ops;

Graph in_inference_mode(const Graph& graph) {
  return passes::rewrite(graph, in_inference_mode, [](passes::Rewriter& rewriter, const Node& node) {
    const Value other = ops::for_inference(node, rewriter.operands(node));
    return other ? Values{other} : rewriter.copy(node).results();
  });
}

/// The variable that a running statistic has been moved on from, by the calls of its layer before.
Value variable_behind(Value statistic) {
  Value x = statistic;
  while (!is_variable(x.node()) && !x->operands.empty()) x = x->operands[0];
  return is_variable(x.node()) && x.type() == statistic.type() ? x : statistic;
}

/// Nothing gives the next state any more, and each batch norm takes its variables as they enter the run.
Graph without_next_state(const Graph& graph) {
  std::vector<Graph::Output> outputs = graph.outputs();
  std::erase_if(outputs, [](const Graph::Output& output) { return output_state(output.value); });
  const auto visit = [](passes::Rewriter& rewriter, const Node& node) {
    if (node.types.size() == 1 && output_state(node.result())) return Values();
    if (!is_training_batch_norm(node)) return rewriter.copy(node).results();
    Values operands = rewriter.operands(node);
    for (const int i : {3, 4}) operands[i] = variable_behind(operands[i]);
    return rewriter.graph().add_like(node, operands).results();
  };
  return passes::rewrite(passes::with_outputs(graph, outputs), passes::copy_of, visit);
}

std::set<int> state_inputs(const Graph& graph) {
  std::set<int> inputs;
  for (const Graph::Output& output : graph.outputs()) {
    if (const std::optional<State> state = output_state(output.value)) inputs.insert(state->input);
  }
  return inputs;
}

bool has_training_batch_norm(const Graph* graph) {
  return std::ranges::any_of(graph->nodes(), [](const Node* node) {
    return is_training_batch_norm(*node) || std::ranges::any_of(passes::regions_of(*node), has_training_batch_norm);
  });
}

}  // namespace

std::set<std::string> lasting_state(const Graph& graph) {
  const std::set<int> states = state_inputs(graph);
  if (states.empty()) return {};
  const Graph cut = without_next_state(graph);
  const Graph needed = passes::remove_dead_code(passes::expand_composites(cut));
  const std::vector<int> uses = count_uses(needed);
  std::set<std::string> names;
  for (const int input : states) {
    if (uses[needed.inputs()[input].value->id] > 0) names.insert(needed.inputs()[input].name);
  }
  std::set<Value> statistics;
  for (const Node* node : cut.nodes()) {
    if (is_training_batch_norm(*node)) statistics.insert({node->operands[3], node->operands[4]});
  }
  for (const Node* node : cut.nodes()) {
    if (is_variable(*node) && is_float(node->types[0].dtype) && !statistics.contains(node->result()))
      names.insert("variable " + node->attributes.text("name"));
  }
  return names;
}

Graph without_state(const Graph& graph) {
  const std::set<int> states = state_inputs(graph);
  const Graph cut = without_next_state(graph);
  const Graph fixed = passes::rewrite(cut, passes::copy_of, [](passes::Rewriter& rewriter, const Node& node) {
    return is_variable(node) ? Values{rewriter.operands(node)[1]} : rewriter.copy(node).results();
  });

  Graph result = graph.sibling();
  Values inputs;
  for (const auto& [name, value] : fixed.inputs()) {
    result.set_origins(value->origins);
    inputs.push_back(states.contains(inputs.size()) ? full(result, value.type(), 0)
                                                    : result.add_input(name, value.type()));
  }
  const Values results = passes::copy_into(result, fixed, inputs);
  for (std::size_t i = 0; i < results.size(); ++i) result.add_output(fixed.outputs()[i].name, results[i]);
  return passes::remove_dead_code(result);
}

std::set<std::string> moving_weights(const Graph& graph) {
  std::set<std::string> names;
  for (const Node* node : graph.nodes()) {
    if (std::ranges::any_of(passes::regions_of(*node), has_training_batch_norm))
      unsupported(error_prefix(node->origins), "a batch norm in training mode cannot be in a loop or a branch");
    if (!is_training_batch_norm(*node)) continue;
    for (const Value& x : {node->operands[3], node->operands[4]}) {
      const std::optional<WeightName> name = weight_name(x.node());
      if (!name) fail(error_prefix(node->origins), "the mean and the variance of a batch norm must be named weights");
      names.insert(name->name);
    }
  }
  return names;
}

Graph with_weights_as_inputs(const Graph& graph, const std::set<std::string>& names) {
  return autodiff::lift_weights(graph, names, [](Graph& outermost, const autodiff::Weight& weight) {
    if (std::ranges::count(outermost.inputs(), weight.name.name, &Graph::Input::name) > 0)
      fail("an input and a weight both have the name ", quote(weight.name.name));
    return outermost.add_input(weight.name.name, weight.value.type());
  });
}

Graph sharing_weights(const Graph& graph, const Graph& model) {
  const auto find = [](const Graph& within, const std::string& name) {
    return std::ranges::find(within.inputs(), name, &Graph::Input::name);
  };
  std::vector<autodiff::Weight> weights = autodiff::weights_of(model);
  std::erase_if(weights,
                [&](const autodiff::Weight& weight) { return find(graph, weight.name.name) == graph.inputs().end(); });
  return autodiff::lift_same_weights(graph, weights, [&](Graph& outermost, const autodiff::Weight& weight) {
    return cast(find(outermost, weight.name.name)->value, weight.value.dtype());
  });
}

Graph for_inference(const Graph& graph, const std::map<std::string, Tensor>& weights) {
  std::set<std::string> names;
  for (const auto& [name, value] : weights) names.insert(name);
  return autodiff::lift_weights(in_inference_mode(graph), names, [&](Graph& outermost, const autodiff::Weight& weight) {
    return named_weight(constant(outermost, weights.at(weight.name.name)), weight.name);
  });
}

}  // namespace kiln::train
