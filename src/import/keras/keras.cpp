#include "import/keras/keras.h"

#include <algorithm>

#include "import/inputs.h"
#include "import/keras/literals.h"
#include "import/keras/translator.h"
#include "support/error.h"

namespace kiln::keras {
namespace {

struct Source {
  const Saved& saved;
  const Layer& model;
  const Weights& weights;
};

std::vector<Port> named_tensors(const Layer& model, const std::vector<std::string>& names) {
  std::vector<Port> ports;
  for (const std::string& name : names) {
    const std::optional<Reference> tensor = find_tensor(model, name);
    if (!tensor) fail("there is no tensor named ", quote(name), "; a tensor has the name of the layer that makes it");
    ports.push_back({name, *tensor});
  }
  return ports;
}

std::vector<Reference> tensors_of(const std::vector<Port>& ports) {
  std::vector<Reference> tensors;
  for (const Port& port : ports) tensors.push_back(port.tensor);
  return tensors;
}

/// The tensors that the user names, then the model's own inputs, as far as a cut leaves them needed.
std::vector<Port> input_ports(const Layer& model, const std::vector<Port>& outputs, const ReadOptions& options) {
  if (!options.inputs) return model.inputs;
  std::vector<Port> ports = named_tensors(model, *options.inputs);
  const std::vector<Reference> cut = tensors_of(ports);
  const std::vector<Reference> needed = schedule(model, {cut.begin(), cut.end()}, tensors_of(outputs));
  std::ranges::copy_if(model.inputs, std::back_inserter(ports),
                       [&](const Port& port) { return std::ranges::count(needed, port.tensor) > 0; });
  return ports;
}

DeclaredInput from_input_layer(const std::string& name, const Datum& config) {
  for (const char* form : {"sparse", "ragged"}) {
    if (!config[form].is_null() && config[form].flag()) unsupported("it is ", form, ", and Kiln takes dense tensors");
  }
  DeclaredInput input{name, config["dtype"].is_null() ? DType::kFloat32 : dtype_named(config["dtype"].text())};
  const Datum& shape = config[config["batch_shape"].is_null() ? "batch_input_shape" : "batch_shape"];
  if (shape.is_null()) return input;
  input.shape.emplace();
  for (const Datum& extent : shape.list()) {
    if (extent.is_null()) {
      input.shape->emplace_back(input.shape->empty() ? "batch" : "");
    } else {
      input.shape->emplace_back(extent.integer());
    }
  }
  return input;
}

DeclaredInput declare(const Source& source, const Port& port);

/// Adds the inputs and the layers, and gives the outputs.
Flows add_layers(const Source& source, Translator& translator, const std::vector<Port>& outputs,
                 const ReadOptions& options) {
  const std::vector<Port> ports = input_ports(source.model, outputs, options);
  std::vector<DeclaredInput> inputs;
  for (const Port& port : ports) inputs.push_back(declare(source, port));
  Draft& draft = translator.draft();
  const std::map<std::string, Item> items = add_inputs(draft.graph(), inputs, options);
  std::map<Reference, Flow> given;
  for (const Port& port : ports) given[port.tensor] = tensor_in(draft, items.at(port.name));

  Flows results;
  try {
    results = translator.run(source.model, given, tensors_of(outputs));
    expect_symbols_free(draft.graph(), inputs, options);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + replaced_shapes(inputs, options));
  }
  translator.expect_all_supported();
  for (const Flow& result : results) {
    if (!result.value()) fail("a layer has no weights");
  }
  return results;
}

/// What the file says of an input or, for another tensor, what follows from the layers before it.
DeclaredInput declare(const Source& source, const Port& port) try {
  const Layer& layer = source.model.parts[port.tensor.layer];
  if (layer.is_input()) return from_input_layer(port.name, layer.config);
  if (std::ranges::count(source.model.inputs, port.tensor, &Port::tensor) > 0) fail("it is not an InputLayer");
  Graph before;
  Draft draft(before);
  Translator translator(draft, source.saved, source.weights);
  const Flow flow = add_layers(source, translator, {port}, {})[0];
  if (flow.mask()) unsupported("it carries a mask, which a cut there would lose; cut before the mask is made");
  DeclaredInput input{port.name, flow.value().dtype(), std::vector<ReadOptions::Extent>()};
  for (const Dim& extent : flow.value().shape()) {
    if (extent.is_constant()) {
      input.shape->emplace_back(extent.value());
    } else {
      input.shape->emplace_back(extent.atom() ? extent.atom()->name : "");
    }
  }
  return input;
} catch (const Error& error) {
  throw error.within(cat("input ", quote(port.name)));
}

}  // namespace

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Saved saved = open_saved(file, options);
  const Layer model = parse_model(saved.architecture, saved.version);
  const Weights weights = find_weights(model, saved);
  const std::vector<Port> outputs = options.outputs ? named_tensors(model, *options.outputs) : model.outputs;
  if (outputs.empty()) fail("the model has no outputs");

  Graph graph;
  Draft draft(graph);
  Translator translator(draft, saved, weights);
  const Flows results = add_layers({saved, model, weights}, translator, outputs, options);
  std::set<std::string> names;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    // A model may give one tensor twice.
    std::string name = outputs[i].name;
    for (int copy = 1; !names.insert(name).second; ++copy) name = cat(outputs[i].name, "_", copy);
    graph.add_output(name, results[i].value());
  }
  translator.states().add_outputs();
  graph.set_origins({});
  return graph;
}

}  // namespace kiln::keras
