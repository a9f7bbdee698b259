#include "passes/keep_state.h"

#include <algorithm>
#include <map>

#include "ops/attention.h"
#include "ops/control.h"
#include "ops/ports.h"
#include "passes/state_ties.h"
#include "support/error.h"

namespace kiln::passes {
namespace {

/// The position of the tensor `name` among `ports`.
int find_tensor(const auto& ports, const std::string& name, std::string_view side,
                std::optional<ops::Companion> (*companion)(Value)) {
  std::vector<std::string> names;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    names.push_back(quote(ports[i].name));
    if (ports[i].name != name) continue;
    if (companion(ports[i].value) || (i + 1 < ports.size() && companion(ports[i + 1].value)))
      unsupported("the ", side, " is a sequence or an optional, and only a tensor can be state");
    return static_cast<int>(i);
  }
  fail("there is no ", side, " named ", quote(name), "; the model has ", names.empty() ? "none" : join(names));
}

void expect_fit(const Type& output, const Type& input) {
  const std::string types = cat("the output is ", output, ", but the input is ", input);
  if (output.dtype != input.dtype || output.shape.size() != input.shape.size()) fail(types);
  for (std::size_t axis = 0; axis < input.shape.size(); ++axis) {
    const Dim change = output.shape[axis] - input.shape[axis];
    if (input.shape[axis].is_constant() && (provably_at_most(1, change) || provably_at_most(change, -1)))
      fail(types, "\n  for axis ", axis, " to change its size, give the input a symbol there with --shape or shapes=");
  }
}

void refuse_reversed(const Graph& graph, const std::string& output, const std::string& input) {
  const auto is_output = [&](const std::string& name) {
    return std::ranges::count(graph.outputs(), name, &Graph::Output::name) > 0;
  };
  if (is_output(input) && !is_output(output))
    fail(quote(input), " is an output, and ", quote(output),
         " is not\n  swap them: a pair names the output first, and then the input");
}

Pairs find_pairs(const Graph& graph, const StateNames& names) {
  Pairs pairs;
  std::set<int> taken;
  for (const Graph::Output& output : graph.outputs()) {
    if (ops::output_state(output.value)) unsupported("the model has state already");
  }
  for (const auto& [output_name, input_name] : names) {
    try {
      refuse_reversed(graph, output_name, input_name);
      const int output = find_tensor(graph.outputs(), output_name, "output", ops::output_companion);
      const int input = find_tensor(graph.inputs(), input_name, "input", ops::input_companion);
      if (!pairs.emplace(output, input).second) fail("the output is named twice");
      if (!taken.insert(input).second) fail("the input is named twice");
      for (const Graph::Output& other : graph.outputs()) {
        if (other.alias && (other.name == output_name) != (other.alias == input))
          fail("the model has the output ", quote(other.name), " overwrite ", quote(graph.inputs()[*other.alias].name));
      }
      expect_fit(graph.outputs()[output].value.type(), graph.inputs()[input].value.type());
    } catch (const Error& error) {
      throw error.within(cat("cannot keep ", quote(output_name), " as the state ", quote(input_name)));
    }
  }
  return pairs;
}

/// `next`, marked as the state that goes to `input`.
Value as_state(Value next, const Graph::Input& input, const Ties& ties) {
  Shape required = next.shape();
  Shape seen;
  for (std::int64_t axis = 0; axis < next.rank(); ++axis) {
    const Dim& extent = input.value.dim(axis);
    seen.push_back(tied(extent, ties));
    if (seen.back().is_constant() || tied(required[axis], ties) == seen.back()) required[axis] = extent;
    // A mask may share the length of a cache. What is appended to the cache may not: each run would need twice the
    // last.
    if (ties.contains(extent) && !seen.back().is_constant() &&
        provably_at_most(2 * seen.back(), tied(next.dim(axis), ties))) {
      fail("the state ", quote(input.name), ", which is ", input.value.type(), ", grows along axis ", axis, " to ",
           next.dim(axis), ", but must be as long there as another input, so it cannot start empty",
           "\n  with --shape or shapes=, give it a symbol of its own there");
    }
    if (!extent.is_constant() && !ties.contains(extent) && required[axis] == extent) {
      fail("nothing says how large the state ", quote(input.name), ", which is ", input.value.type(),
           ", is along axis ", axis,
           "\n  with --shape or shapes=, give it a size there, or a symbol that another input has");
    }
  }
  const ops::Message misfit{cat("the state ", quote(input.name), " must stay "), required, ", but becomes ",
                            next.shape()};
  return ops::mark_state(ops::require_shape(next, required, misfit), {input.value->id, seen});
}

/// Whether `node` takes a cache from the state and gives it to the state alone.
bool is_hidden(const Node& node, const Graph& graph, const Pairs& pairs) {
  const auto is_it = [&](const Graph::Output& output) { return output.value == node.result(); };
  if (std::ranges::count_if(graph.outputs(), is_it) != 1) return false;
  const auto pair = pairs.find(std::ranges::find_if(graph.outputs(), is_it) - graph.outputs().begin());
  // The attention that made the update takes a slice of it, and masks what is stale.
  const auto sees_all = [&](const Node* user) {
    return std::ranges::count(user->operands, node.result()) > 0 &&
           !(user->is(Primitive::kSlice) && user->origins == node.origins);
  };
  return pair != pairs.end() && graph.inputs()[pair->second].value == node.operands[0] &&
         std::ranges::none_of(graph.nodes(), sees_all);
}

/// An attention's keys and values must grow alike, so both are hidden or neither.
bool updates_hidden_cache(const Node& node, const Graph& graph, const Pairs& pairs) {
  return ops::is_cache_update(node) && std::ranges::all_of(graph.nodes(), [&](const Node* other) {
           return !ops::is_cache_update(*other) || other->origins != node.origins || is_hidden(*other, graph, pairs);
         });
}

}  // namespace

Graph keep_state(const Graph& graph, const StateNames& names) {
  const Pairs pairs = find_pairs(graph, names);
  Graph result = graph.sibling();
  std::map<Value, Value> copies;
  for (const auto& [name, value] : graph.inputs()) {
    result.set_origins(value->origins);
    copies[value] = result.add_input(name, value.type());
  }
  for (const Node* node : graph.nodes()) {
    if (node->is(Primitive::kParameter)) continue;
    Values operands;
    for (const Value& operand : node->operands) operands.push_back(copies.at(operand));
    result.set_origins(node->origins);
    if (updates_hidden_cache(*node, graph, pairs)) {
      copies[node->result()] =
          ops::update_hidden_cache(operands[0], operands[1], operands[2], node->attributes.dim("total"));
    } else {
      for (const Value& copy : result.add_like(*node, operands).results()) copies[node->result(copy.index())] = copy;
    }
  }

  const Ties ties = find_ties(graph, pairs);
  for (const auto& [name, value, alias] : graph.outputs()) {
    const auto pair = pairs.find(result.outputs().size());
    if (pair == pairs.end()) {
      result.add_output(name, copies.at(value), alias);
      continue;
    }
    const Graph::Input& input = result.inputs()[pair->second];
    result.set_origins(value->origins);
    const Value next = as_state(copies.at(value), input, ties);
    result.add_output(name, next, next.type() == input.value.type() ? std::optional(pair->second) : std::nullopt);
  }
  result.set_origins({});
  return result;
}

}  // namespace kiln::passes
