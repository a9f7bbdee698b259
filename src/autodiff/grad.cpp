#include "autodiff/grad.h"

#include <algorithm>
#include <map>

#include "autodiff/lifting.h"
#include "autodiff/pull_back.h"
#include "ops/ports.h"
#include "ops/sources.h"
#include "passes/dead_code.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace kiln::autodiff {
namespace {

constexpr std::size_t kMostNamesListed = 12;

std::string listed(std::vector<std::string> names) {
  const std::size_t count = names.size();
  names.resize(std::min(count, kMostNamesListed));
  std::ranges::transform(names, names.begin(), quote);
  return count == 0 ? "none" : join(names) + (count > names.size() ? cat(" and ", count - names.size(), " more") : "");
}

std::vector<std::string> names_of(const auto& ports) {
  std::vector<std::string> names;
  for (const auto& port : ports) names.push_back(port.name);
  return names;
}

/// Why the tensor at `port` has no gradient, if it has none.
std::optional<std::string> objection(const auto& ports, auto port, std::optional<ops::Companion> (*companion)(Value)) {
  const auto next = std::next(port);
  if (companion(port->value) || (next != ports.end() && companion(next->value)))
    return cat(quote(port->name), " is a sequence or an optional");
  if (is_float(port->value.dtype())) return std::nullopt;
  return cat(quote(port->name), " is ", port->value.dtype(), ", and only floats have gradients");
}

/// Gives those of the sources that are weights.
std::set<std::string> check_names(const Graph& graph, const Gradients& request) {
  std::vector<std::string> weights;
  for (const Weight& weight : weights_of(graph)) weights.push_back(weight.name.name);
  std::vector<std::string> problems;
  const auto note = [&](const std::optional<std::string>& problem) {
    if (problem) problems.push_back(*problem);
  };

  const auto output = std::ranges::find(graph.outputs(), request.of, &Graph::Output::name);
  note(output == graph.outputs().end()
           ? cat("there is no output ", quote(request.of), "; the graph has ", listed(names_of(graph.outputs())))
           : objection(graph.outputs(), output, ops::output_companion));
  if (request.sources.empty()) note("no input or weight is named");
  std::set<std::string> seen;
  std::set<std::string> lifted;
  std::vector<std::string> unknown;
  for (const std::string& name : request.sources) {
    const auto input = std::ranges::find(graph.inputs(), name, &Graph::Input::name);
    if (!seen.insert(name).second) {
      note(cat(quote(name), " is named twice"));
    } else if (input != graph.inputs().end()) {
      note(objection(graph.inputs(), input, ops::input_companion));
    } else if (std::ranges::count(weights, name) > 0) {
      lifted.insert(name);
    } else {
      unknown.push_back(quote(name));
    }
  }
  if (!unknown.empty()) {
    note(cat("no input or float weight is named ", join(unknown), "; the inputs are ", listed(names_of(graph.inputs())),
             ", and the weights ", listed(weights)));
  }
  if (!problems.empty()) fail("cannot take the gradient of ", quote(request.of), "\n  ", join(problems, "\n  "));
  return lifted;
}

/// A weight of another graph, as it is there.
Value rebuilt(Graph& graph, Value weight) {
  Values operands;
  for (const Value& operand : weight->operands) operands.push_back(rebuilt(graph, operand));
  return graph.add_like(weight.node(), operands).result();
}

/// The output `name`, and after it the state.
Graph with_one_output(const Graph& graph, const std::string& name) {
  std::vector<Graph::Output> outputs{*std::ranges::find(graph.outputs(), name, &Graph::Output::name)};
  outputs[0].alias.reset();
  std::ranges::copy_if(graph.outputs(), std::back_inserter(outputs), [&](const Graph::Output& output) {
    return output.name != name && ops::output_state(output.value);
  });
  return passes::with_outputs(graph, outputs);
}

}  // namespace

Graph grad(const Graph& graph, const Gradients& request) {
  const std::set<std::string> lifted = check_names(graph, request);
  Graph result = lift_weights(with_one_output(graph, request.of), lifted,
                              [](Graph& outermost, const Weight& weight) { return rebuilt(outermost, weight.value); });
  result = differentiable_form(lift_entropy(result, ops::fresh_key));

  std::map<std::string, Value> named;
  for (const auto& [name, value] : result.inputs()) named.emplace(name, value);
  for (const Weight& weight : weights_of(result)) named.emplace(weight.name.name, weight.value);
  // What the output does not use has gone.
  for (const Weight& weight : weights_of(graph)) {
    const std::string& name = weight.name.name;
    if (lifted.contains(name) && !named.contains(name)) named[name] = ops::full(result, weight.value.type(), 0);
  }
  Values sources;
  for (const std::string& name : request.sources) sources.push_back(named.at(name));

  const Values gradients =
      gradients_of(result, result.outputs()[0].value, {.sources = sources, .recompute = request.recompute});
  std::vector<Graph::Output> outputs{result.outputs()[0]};
  for (std::size_t i = 0; i < sources.size(); ++i) {
    const std::string name = "grad." + request.sources[i];
    outputs.push_back({name == request.of ? "grad." + name : name,
                       gradients[i] ? gradients[i] : ops::full(result, sources[i].type(), 0)});
  }
  outputs.insert(outputs.end(), result.outputs().begin() + 1, result.outputs().end());
  return passes::remove_dead_code(passes::with_outputs(result, outputs));
}

}  // namespace kiln::autodiff
