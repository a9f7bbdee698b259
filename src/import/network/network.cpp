#include "import/network/network.h"

#include <algorithm>
#include <ranges>

#include "ops/named_weights.h"
#include "ops/sources.h"

namespace kiln::network {
namespace {

using Outputs = std::vector<Network::Output>;
/// A null item stands for what depends on a layer that was refused.
using Scope = std::map<std::string, Item>;

Outputs chosen_outputs(const Network& network, const ReadOptions& options) {
  Outputs outputs = options.outputs ? Outputs() : network.outputs;
  for (const std::string& name : options.outputs.value_or(Names())) {
    const auto own = std::ranges::find(network.outputs, name, &Network::Output::name);
    outputs.push_back(own == network.outputs.end() ? Network::Output{name, name} : *own);
  }
  if (outputs.empty()) fail("the model has no outputs");
  std::set<std::string> names;
  for (const Network::Output& output : outputs) {
    if (!names.insert(output.name).second) fail("there are two outputs named ", quote(output.name));
  }
  return outputs;
}

const DeclaredInput* find_input(const Network& network, const std::string& name) {
  const auto found = std::ranges::find(network.inputs, name, &DeclaredInput::name);
  return found == network.inputs.end() ? nullptr : &*found;
}

struct Schedule {
  struct Entry {
    const Layer* layer;
    std::vector<bool> wanted;
  };

  std::vector<Entry> entries;
  /// What none of those writes.
  std::set<std::string> needs;
};

/// A tensor of `cut` stands for the last that is written under its name.
Schedule schedule(const Network& network, const Outputs& outputs, const std::set<std::string>& cut) {
  Schedule plan;
  std::set<std::string> given;
  std::set<std::string> rewritten;
  for (const Network::Output& output : outputs) plan.needs.insert(output.tensor);
  for (const Layer& layer : std::views::reverse(network.layers)) {
    std::vector<bool> wanted;
    for (const std::string& name : layer.outputs) {
      const bool is_needed = plan.needs.erase(name) > 0;
      const bool is_given = cut.contains(name) && rewritten.insert(name).second;
      if (is_needed && cut.contains(name) && !is_given)
        unsupported("cannot cut at ", quote(name), ", which is also read before it is changed in place");
      if (is_given) given.insert(name);
      wanted.push_back(is_needed && !is_given);
    }
    if (std::count(wanted.begin(), wanted.end(), true) == 0) continue;
    plan.entries.push_back({&layer, wanted});
    plan.needs.insert(layer.inputs.begin(), layer.inputs.end());
  }
  for (const std::string& name : cut) {
    if (!given.contains(name) && !network.weights.contains(name)) fail("the model has no tensor named ", quote(name));
  }
  std::ranges::reverse(plan.entries);
  return plan;
}

/// Those that the user names, and then the model's own, as far as a cut leaves them needed.
std::vector<DeclaredInput> declared_inputs(const Network& network, const Schedule& plan, const ReadOptions& options) {
  std::vector<DeclaredInput> inputs;
  const Names named = options.inputs.value_or(Names());
  for (const std::string& name : named) {
    const DeclaredInput* own = find_input(network, name);
    inputs.push_back(own != nullptr ? *own : DeclaredInput{name, DType::kFloat32});
  }
  const bool is_whole = !options.inputs && !options.outputs;
  for (const DeclaredInput& input : network.inputs) {
    const bool is_wanted = is_whole || plan.needs.contains(input.name) || options.shapes.contains(input.name);
    if (is_wanted && std::ranges::count(named, input.name) == 0) inputs.push_back(input);
  }
  return inputs;
}

Item find(const Scope& scope, const std::string& name) {
  const auto found = scope.find(name);
  if (found == scope.end()) fail("the model has no tensor named ", quote(name));
  return found->second;
}

Items convert(Draft& draft, const Schedule::Entry& entry, const Scope& scope, const Dialect& dialect) {
  const Layer& layer = *entry.layer;
  if (!dialect.knows(layer)) throw unknown_operator();
  Items inputs;
  for (const std::string& name : layer.inputs) {
    inputs.push_back(name.empty() ? Item() : find(scope, name));
    if (!name.empty() && !inputs.back()) return Items(layer.outputs.size());
  }
  draft.graph().set_origins({layer.name});
  Items outputs = dialect.convert(draft, layer, std::move(inputs));
  outputs.resize(layer.outputs.size());
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (entry.wanted[i] && !outputs[i]) unsupported("its output ", quote(layer.outputs[i]), " is not supported");
  }
  return outputs;
}

Refusals convert_all(Draft& draft, const Schedule& plan, Scope& scope, const Dialect& dialect) {
  Refusals refusals(dialect.noun);
  for (const Schedule::Entry& entry : plan.entries) {
    Items outputs(entry.wanted.size());
    try {
      outputs = convert(draft, entry, scope, dialect);
    } catch (const Error& error) {
      refusals.add(entry.layer->name, entry.layer->type, error);
    }
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (entry.wanted[i]) scope[entry.layer->outputs[i]] = outputs[i];
    }
  }
  return refusals;
}

}  // namespace

Graph translate(const Network& network, const ReadOptions& options, const Dialect& dialect) {
  const Outputs outputs = chosen_outputs(network, options);
  std::set<std::string> cut;
  for (const std::string& name : options.inputs.value_or(Names())) {
    if (find_input(network, name) == nullptr) cut.insert(name);
  }
  const Schedule plan = schedule(network, outputs, cut);
  const std::vector<DeclaredInput> inputs = declared_inputs(network, plan, options);

  Graph graph;
  Draft draft(graph);
  Scope scope = add_inputs(graph, inputs, options);
  for (const auto& [name, tensor] : network.weights) {
    graph.set_origins({name});
    if (plan.needs.contains(name) && !scope.contains(name))
      scope[name] = ops::named_constant(ops::constant(graph, tensor), name);
  }
  Refusals refusals;
  try {
    refusals = convert_all(draft, plan, scope, dialect);
    expect_symbols_free(graph, inputs, options);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + replaced_shapes(inputs, options));
  }
  refusals.expect_none();
  for (const auto& [name, tensor] : outputs) graph.add_output(name, tensor_in(draft, find(scope, tensor)));
  graph.set_origins({});
  return graph;
}

void expect_weights(const Network& network, const ReadOptions& options, const std::set<std::string_view>& types,
                    const std::string& advice) {
  std::set<std::string> unknown;
  for (const DeclaredInput& input : network.inputs) {
    if (!options.shapes.contains(input.name)) unknown.insert(input.name);
  }
  for (const Layer& layer : network.layers) {
    for (std::size_t i = 1; types.contains(layer.type) && i < layer.inputs.size(); ++i) {
      if (unknown.contains(layer.inputs[i]))
        fail(quote(layer.name), " (", layer.type, "): its weight ", quote(layer.inputs[i]), " is missing", advice);
    }
  }
}

DeclaredInput declared(const std::string& name, DType dtype, const Ints& shape) {
  std::vector<ReadOptions::Extent> extents;
  for (const std::int64_t extent : shape) extents.push_back(extent > 0 ? ReadOptions::Extent(extent) : "");
  return {name, dtype, extents};
}

}  // namespace kiln::network
