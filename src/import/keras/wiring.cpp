#include "import/keras/wiring.h"

#include <map>

#include "import/keras/literals.h"
#include "support/error.h"

namespace kiln::keras {
namespace {

using enum Datum::Kind;

/// Keras 2 has this in place of a layer's name where the first argument is a constant.
constexpr std::string_view kConstantArgument = "_CONSTANT_VALUE";

/// Whether it is [layer, call, result], perhaps with keyword arguments after that.
bool is_history(const Datum& datum) {
  return datum.is(kList) && datum.list().size() >= 3 && datum.at(0).is(kText) && datum.at(1).is(kInteger);
}

template <typename Convert>
Datum map_items(const Datum& datum, Convert convert) {
  if (datum.is(kList)) {
    Datum::List items;
    for (const Datum& item : datum.list()) items.push_back(convert(item));
    return items;
  }
  if (!datum.is(kFields)) return datum;
  Datum::Fields fields;
  for (const auto& [name, field] : datum.fields()) fields.emplace_back(name, convert(field));
  return fields;
}

class Wiring {
 public:
  explicit Wiring(const Layer& model) : model_(model) {
    for (const Layer& layer : model.parts) {
      if (!positions_.emplace(layer.name, positions_.size()).second) fail("two layers are named ", quote(layer.name));
    }
  }

  CallSite call_site(const Datum& node) const {
    CallSite site;
    if (node["args"].is(kList)) {
      site.positional = with_placeholders(node["args"], site).list();
      site.named = with_placeholders(node.at("kwargs"), site).fields();
      return site;
    }
    // Keras 2 gives the structure of the first argument, with all the others repeated at each of its tensors.
    Datum keywords = Datum::Fields();
    const bool is_single = node.is(kList) && node.list().size() == 1;
    site.positional = {first_argument(is_single ? node.at(0) : node, site, keywords)};
    site.named = with_placeholders(keywords, site).fields();
    return site;
  }

  /// A tensor in a dictionary is named by its key.
  void add_ports(const Datum& structure, const std::string& key, std::vector<Port>& ports) const {
    if (is_history(structure)) return ports.push_back({key, reference(structure)});
    if (structure.is(kFields)) {
      for (const auto& [name, item] : sorted_fields(structure))
        add_ports(item, key.empty() ? name : key + "/" + name, ports);
      return;
    }
    for (std::size_t i = 0; i < structure.list().size(); ++i) {
      add_ports(structure.at(i), key.empty() ? "" : cat(key, "/", i), ports);
    }
  }

 private:
  Reference reference(const Datum& history) const {
    const auto found = positions_.find(history.at(0).text());
    if (found == positions_.end())
      fail("the model ", quote(model_.name), " has no layer ", quote(history.at(0).text()));
    return {found->second, static_cast<std::size_t>(history.at(1).integer()),
            static_cast<std::size_t>(history.at(2).integer())};
  }

  Datum with_placeholders(const Datum& argument, CallSite& site) const {
    const Datum& history = is_history(argument) ? argument : argument["config"]["keras_history"];
    if (!history.is_null()) return site.placeholder(reference(history));
    return map_items(argument, [&](const Datum& item) { return with_placeholders(item, site); });
  }

  Datum first_argument(const Datum& structure, CallSite& site, Datum& keywords) const {
    if (!is_history(structure)) {
      return map_items(structure, [&](const Datum& item) { return first_argument(item, site, keywords); });
    }
    if (structure.list().size() > 3 && !structure.at(3).is_null()) keywords = structure.at(3);
    return structure.at(0).text() == kConstantArgument ? structure.at(2) : site.placeholder(reference(structure));
  }

  const Layer& model_;
  std::map<std::string, std::size_t> positions_;
};

std::vector<Reference*> references_in(Layer& model) {
  std::vector<Reference*> references;
  for (Layer& layer : model.parts) {
    for (CallSite& site : layer.calls) {
      for (Reference& tensor : site.tensors) references.push_back(&tensor);
    }
  }
  for (Port& port : model.outputs) references.push_back(&port.tensor);
  return references;
}

/// To build a nested model counts as its first call, though the file does not list that. Keras 3 counts it only in the
/// outputs. Whether Keras 2 does depends on how the model was built, but every call that it lists is referred to.
void discount_construction(Layer& model, Version version) {
  if (version >= kKeras3) {
    for (Port& port : model.outputs) port.tensor.call -= model.parts[port.tensor.layer].type == "Functional";
    return;
  }
  std::vector<bool> from_one;
  for (const Layer& layer : model.parts) from_one.push_back(layer.is_model);
  const std::vector<Reference*> references = references_in(model);
  for (const Reference* tensor : references) {
    if (tensor->call == 0) from_one[tensor->layer] = false;
  }
  for (Reference* tensor : references) tensor->call -= from_one[tensor->layer];
}

/// What the first layer of a Sequential model of Keras 2 says of the input.
Layer implied_input(const Layer& first, const Datum& built_for) {
  if (first.is_model && first.inputs.size() == 1) {
    Layer input = first.parts[first.inputs[0].tensor.layer];
    input.name = first.name + "_input";
    if (!input.config["batch_input_shape"].is_null() || built_for.is_null()) return input;
  }
  const Datum& declared = first.config["batch_input_shape"];
  const Datum& dtype = first.config["dtype"];
  return {.name = first.name + "_input",
          .type = "InputLayer",
          .config = Datum::Fields{{"batch_input_shape", declared.is_null() ? built_for : declared},
                                  {"dtype", dtype.is(kText) ? dtype : Datum()}},
          .attribute = first.attribute,
          .is_listed = true};
}

}  // namespace

void wire_functional(Layer& model, Version version) {
  const Wiring wiring(model);
  for (std::size_t i = 0; i < model.parts.size(); ++i) {
    for (const Datum& node : model.config.at("layers").at(i).at("inbound_nodes").list()) {
      model.parts[i].calls.push_back(wiring.call_site(node));
    }
  }
  wiring.add_ports(model.config.at("input_layers"), "", model.inputs);
  wiring.add_ports(model.config.at("output_layers"), "", model.outputs);
  discount_construction(model, version);
  for (std::vector<Port>* ports : {&model.inputs, &model.outputs}) {
    for (Port& port : *ports) {
      if (port.name.empty()) port.name = tensor_name(model, port.tensor);
    }
  }
}

void wire_sequential(Layer& model, const Datum& built_for) {
  std::vector<Layer>& layers = model.parts;
  if (layers.empty()) fail("the model ", quote(model.name), " has no layers");
  if (!layers[0].is_input()) layers.insert(layers.begin(), implied_input(layers[0], built_for));
  for (std::size_t i = 1; i < layers.size(); ++i) {
    CallSite site;
    site.positional = {site.placeholder({i - 1})};
    layers[i].calls = {site};
  }
  model.inputs = {{layers.front().name, {0}}};
  model.outputs = {{layers.back().name, {layers.size() - 1}}};
}

}  // namespace kiln::keras
