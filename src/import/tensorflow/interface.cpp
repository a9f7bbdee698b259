#include "import/tensorflow/interface.h"

#include <algorithm>
#include <set>

#include "support/error.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

using Names = std::vector<std::string>;
using NamedPorts = google::protobuf::RepeatedPtrField<proto::Signature::NamedPort>;

constexpr const char* kDefaultSignature = "serving_default";

/// The one that is named, or else the usual one, or else the only one. None if the user's cut needs none.
const proto::Signature* find_signature(const proto::MetaGraph& model, const ReadOptions& options) {
  std::map<std::string, const proto::Signature*> signatures;
  for (const auto& each : model.signature_def()) {
    if (!each.key().starts_with("__saved_model_")) signatures[each.key()] = &each.value();
  }
  const auto found = signatures.find(options.signature.value_or(kDefaultSignature));
  if (found != signatures.end()) return found->second;
  if (!options.signature && signatures.size() == 1) return signatures.begin()->second;
  if (!options.signature && options.outputs) return nullptr;
  if (signatures.empty()) {
    fail("the SavedModel has no signature\n  load it in TensorFlow, and save it with tf.saved_model.save(model, path, ",
         "signatures=function.get_concrete_function(...))");
  }
  Names keys;
  for (const auto& [key, signature] : signatures) keys.push_back(quote(key));
  if (options.signature)
    fail("there is no signature named ", quote(*options.signature), "; the model has ", join(keys));
  fail("the model has several signatures: choose one of ", join(keys), " with --signature or signature=");
}

/// So that "output_10" comes after "output_9".
std::tuple<std::string, std::size_t, std::string> natural_order(const Port& port) {
  return {port.name.substr(0, port.name.find_last_not_of("0123456789") + 1), port.name.size(), port.name};
}

/// A signature's keys have no order in the file.
Ports signature_ports(const NamedPorts& named, const Network& network) {
  Ports ports;
  for (const auto& each : named) {
    if (each.value().name().empty())
      unsupported(quote(each.key()), " is sparse or ragged, which a signature cannot be");
    const std::optional<Edge> edge = network.find(each.value().name());
    if (!edge) fail("the model is damaged: it has no tensor for the key ", quote(each.key()));
    ports.push_back({each.key(), *edge});
  }
  std::ranges::sort(ports, {}, natural_order);
  return ports;
}

/// Each name is a key of `signature`, or else that of a tensor.
Ports named_ports(const Names& names, const Ports& signature, const Network& network) {
  Ports ports;
  for (const std::string& name : names) {
    const auto key = std::ranges::find(signature, name, &Port::name);
    const std::optional<Edge> edge = key != signature.end() ? key->edge : network.find(name);
    if (!edge) {
      fail("the model has no tensor named ", quote(name),
           signature.empty() ? ""
                             : "\n  a SavedModel cannot be cut inside its functions: freeze it with "
                               "convert_variables_to_constants_v2");
    }
    ports.push_back({name, *edge});
  }
  return ports;
}

bool is_placeholder(const Operation& operation) { return operation.kind == "Placeholder"; }

bool is_variable(const Operation& operation) {
  return operation.kind == "VarHandleOp" || operation.kind == "VariableV2" || operation.kind == "Variable";
}

/// But for placeholders, and for the nodes that are there to initialise, train and save the model.
Ports unread_nodes(const Network& network) {
  std::vector<bool> is_read(network.size());
  for (Id id = 0; id < network.size(); ++id) {
    for (const Id source : network[id].needs()) is_read[source] = true;
  }
  const auto saves = [&](Id id) { return network[id].kind == "SaveV2" || network[id].kind == "MergeV2Checkpoints"; };
  Ports ports;
  for (Id id = 0; id < network.size(); ++id) {
    const Operation& operation = network[id];
    if (is_read[id] || is_placeholder(operation) || operation.kind == "NoOp" || operation.kind == "Assert") continue;
    if (!operation.inputs.empty() && is_variable(network[operation.inputs[0].from])) continue;
    if (std::ranges::none_of(operation.after, saves)) ports.push_back({operation.name, {id}});
  }
  return ports;
}

std::set<Id> needed_by(const Network& network, const Ports& outputs) {
  Ids pending;
  for (const Port& port : outputs) pending.push_back(network.resolve(port.edge).from);
  std::set<Id> needed;
  while (!pending.empty()) {
    const Id id = pending.back();
    pending.pop_back();
    if (needed.insert(id).second) std::ranges::copy(network[id].needs(), std::back_inserter(pending));
  }
  return needed;
}

/// The tensors that `options` gives a shape or a value, or keeps as state.
std::set<Edge> mentioned(const ReadOptions& options, const Network& network) {
  Names names = options.state;
  for (const auto& [name, shape] : options.shapes) names.push_back(name);
  for (const auto& [name, value] : options.constants) names.push_back(name);
  std::set<Edge> edges;
  for (const std::string& name : names) {
    if (const std::optional<Edge> edge = network.find(name)) edges.insert(*edge);
  }
  return edges;
}

void rename_keys(auto& by_name, const Ports& inputs, const Network& network) {
  std::remove_reference_t<decltype(by_name)> renamed;
  for (const auto& [name, value] : by_name) {
    const auto same = std::ranges::find(inputs, network.find(name), &Port::edge);
    const bool stays = same == inputs.end() || std::ranges::count(inputs, name, &Port::name) > 0;
    renamed.emplace(stays ? name : same->name, value);
  }
  by_name = std::move(renamed);
}

}  // namespace

Interface find_interface(const proto::MetaGraph& model, bool has_signatures, Network& network, ReadOptions& options) {
  if (options.signature && !has_signatures) fail("a signature was named, but a GraphDef has none");
  const proto::Signature* signature = has_signatures ? find_signature(model, options) : nullptr;
  const Ports declared = signature ? signature_ports(signature->inputs(), network) : Ports();
  Interface interface{.is_guessed = !signature && !options.outputs};
  if (signature) interface.outputs = signature_ports(signature->outputs(), network);
  if (options.outputs) interface.outputs = named_ports(*options.outputs, interface.outputs, network);
  if (interface.is_guessed) interface.outputs = unread_nodes(network);

  const Id nodes = network.size();
  const auto add_input = [&](const Port& port) {
    interface.inputs.push_back(port);
    interface.given.push_back(network.cut(port.edge));
  };
  const auto is_cut = [&](Edge edge) { return network.resolve(edge) != edge; };
  std::ranges::for_each(named_ports(options.inputs.value_or(Names()), declared, network), add_input);
  std::set<Id> needed = needed_by(network, interface.outputs);
  for (const Port& port : declared) {
    if (!is_cut(port.edge) && (!options.inputs || needed.contains(port.edge.from))) add_input(port);
  }
  // A placeholder that has a default keeps it, unless the user speaks of it as an input.
  for (const Edge edge : mentioned(options, network)) {
    const bool has_default = network[edge.from].kind == "PlaceholderWithDefault";
    if (has_default && !is_cut(edge) && edge.output == 0) add_input({network[edge.from].name, edge});
  }
  needed = needed_by(network, interface.outputs);
  for (const Edge edge : signature ? std::set<Edge>() : mentioned(options, network)) needed.insert(edge.from);
  for (const Id id : needed) {
    if (id < nodes && is_placeholder(network[id]) && !is_cut({id})) add_input({network[id].name, {id}});
  }

  for (Port& output : interface.outputs) output.edge = network.resolve(output.edge);
  rename_keys(options.shapes, interface.inputs, network);
  rename_keys(options.constants, interface.inputs, network);
  return interface;
}

}  // namespace kiln::tensorflow
