#include "import/keras/translator.h"

#include <algorithm>

#include "import/keras/layers/layers.h"
#include "import/keras/literals.h"

namespace kiln::keras {
namespace {

Reference call_of(const Reference& tensor) { return {tensor.layer, tensor.call}; }

/// An input needs nothing.
const std::vector<Reference>& needs_of(const Layer& model, const Reference& call) {
  static const std::vector<Reference> nothing;
  const Layer& layer = model.parts[call.layer];
  if (layer.is_input() && call.call == 0) return nothing;
  if (call.call >= layer.calls.size()) fail("layer ", quote(layer.name), " is not called ", call.call + 1, " times");
  return layer.calls[call.call].tensors;
}

bool any_blocked(const Flows& flows) {
  return std::ranges::any_of(flows, [](const Flow& flow) { return !flow.value(); });
}

}  // namespace

std::vector<Reference> schedule(const Layer& model, const std::set<Reference>& given,
                                const std::vector<Reference>& wanted) {
  std::map<Reference, int> readers;
  for (std::vector<Reference> pending = wanted; !pending.empty();) {
    const Reference tensor = pending.back();
    pending.pop_back();
    if (given.contains(tensor) || readers[call_of(tensor)]++ > 0) continue;
    std::ranges::copy(needs_of(model, call_of(tensor)), std::back_inserter(pending));
  }
  // Keras goes by the longest distance from an output, so this peels the graph from there.
  std::vector<Reference> order;
  for (std::vector<Reference> released = wanted; !released.empty();) {
    std::vector<Reference> level;
    for (const Reference& tensor : std::exchange(released, {})) {
      if (given.contains(tensor) || --readers[call_of(tensor)] > 0) continue;
      level.push_back(call_of(tensor));
      std::ranges::copy(needs_of(model, level.back()), std::back_inserter(released));
    }
    std::ranges::sort(level, std::greater());
    order.insert(order.end(), level.begin(), level.end());
  }
  if (order.size() != readers.size()) fail("the layers of ", quote(model.name), " feed one another in a cycle");
  std::ranges::reverse(order);
  return order;
}

Flows Translator::run(const Layer& model, std::map<Reference, Flow> given, const std::vector<Reference>& wanted,
                      bool training) {
  std::set<Reference> cut;
  for (const auto& [tensor, flow] : given) cut.insert(tensor);
  std::set<Reference> blocked;
  const auto find_all = [&](const std::vector<Reference>& tensors) {
    Flows flows;
    for (const Reference& tensor : tensors) {
      if (!given.contains(tensor) && !blocked.contains(call_of(tensor))) {
        fail("there is no tensor ", quote(tensor_name(model, tensor)));
      }
      flows.push_back(given[tensor]);
    }
    return flows;
  };
  for (const Reference& call : schedule(model, cut, wanted)) {
    const Layer& layer = model.parts[call.layer];
    if (layer.is_input()) fail("nothing is given for the input ", quote(layer.name));
    const CallSite& site = layer.calls[call.call];
    const Flows results = apply_or_refuse(layer, {site.positional, site.named, find_all(site.tensors)}, training);
    if (results.empty()) blocked.insert(call);
    if (results.size() > 1 && model.type != "Functional") {
      unsupported("layer ", quote(layer.name), " has several results, which needs a Functional model");
    }
    for (std::size_t i = 0; i < results.size(); ++i) given.emplace(Reference{call.layer, call.call, i}, results[i]);
  }
  return find_all(wanted);
}

Flows Translator::apply_or_refuse(const Layer& layer, Arguments arguments, bool training) {
  scope_.push_back(layer.name);
  draft_.graph().set_origins({scope()});
  Flows results;
  try {
    results = apply(layer, std::move(arguments), training);
  } catch (const Blocked&) {
    results.clear();
  } catch (const Error& error) {
    refusals_.add(error.kind() == Error::Kind::kBadInput ? layer.name : scope(), layer.type, error);
  }
  scope_.pop_back();
  draft_.graph().set_origins({scope()});
  return results;
}

Flows Translator::apply(const Layer& layer, Arguments arguments, bool training) {
  if (!layer.refusal.empty()) unsupported(layer.refusal);
  if (layer.is_model) return apply_model(layer, std::move(arguments), training);
  if (any_blocked(arguments.tensors)) return {};
  if (!layer.definition) fail("an input cannot be called");
  Call call(*this, layer, std::move(arguments), training);
  const Flows results = layer.definition->convert(call);
  call.expect_all_used();
  return results;
}

Flows Translator::apply_model(const Layer& model, Arguments arguments, bool training) {
  Call call(*this, model, std::move(arguments), training);
  const Datum& structure = call.argument(0, {"inputs"});
  const Flows operands = call.masked_operands();
  if (operands.size() != model.inputs.size()) fail("it has ", model.inputs.size(), " inputs, not ", operands.size());
  std::map<Reference, Flow> given;
  for (std::size_t i = 0; i < operands.size(); ++i) {
    const Port& port = model.inputs[i];
    const Flows named = call.flows_in(structure[port.name]);
    const Flow& flow = named.size() == 1 ? named[0] : operands[i];
    // A model converts what it is given to the types of its inputs.
    const Datum& dtype = model.parts[port.tensor.layer].config["dtype"];
    const bool converts =
        flow.value() && dtype.is(Datum::Kind::kText) && dtype.text() != to_string(flow.value().dtype());
    given[port.tensor] = converts ? Flow(ops::cast(flow.value(), dtype_named(dtype.text())), flow.mask()) : flow;
  }
  std::vector<Reference> wanted;
  for (const Port& port : model.outputs) wanted.push_back(port.tensor);
  return run(model, std::move(given), wanted, call.is_training());
}

}  // namespace kiln::keras
