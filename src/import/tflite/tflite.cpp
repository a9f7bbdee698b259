// Decides a model's inputs and outputs, and has the rest translated.
#include "import/tflite/tflite.h"

#include <algorithm>

#include "import/inputs.h"
#include "import/json.h"
#include "import/ports.h"
#include "import/tflite/parse.h"
#include "import/tflite/translator.h"
#include "support/error.h"

namespace kiln::tflite {
namespace {

std::vector<Port> ports_of(const std::vector<int>& tensors, const Subgraph& subgraph) {
  std::vector<Port> ports;
  for (const int tensor : tensors) {
    std::string name = subgraph.tensors[tensor].name;
    // One tensor may be several outputs.
    while (std::ranges::count(ports, name, &Port::name) > 0) name += cat("_", ports.size());
    ports.push_back({name, tensor});
  }
  return ports;
}

/// With no key, the first subgraph under the names of its tensors.
Signature find_signature(const Model& model, const std::optional<std::string>& key) {
  const Subgraph& first = model.subgraphs[0];
  if (!key) return {.inputs = ports_of(first.inputs, first), .outputs = ports_of(first.outputs, first)};
  std::vector<std::string> keys;
  for (const Signature& signature : model.signatures) {
    if (signature.key == *key) return signature;
    keys.push_back(quote(signature.key));
  }
  fail("there is no signature named ", quote(*key), "; the model has ", keys.empty() ? "none" : join(keys));
}

std::vector<Port> find_ports(const std::vector<std::string>& names, const Signature& whole, const Subgraph& subgraph) {
  std::map<std::string, int> tensors;
  for (const auto* ports : {&whole.inputs, &whole.outputs}) {
    for (const Port& port : *ports) tensors.emplace(port.name, port.tensor);
  }
  for (std::size_t index = 0; index < subgraph.tensors.size(); ++index) {
    tensors.emplace(subgraph.tensors[index].name, index);
  }
  std::vector<Port> ports;
  for (const std::string& name : names) {
    if (!tensors.contains(name)) fail("the model has no tensor named ", quote(name));
    ports.push_back({name, tensors.at(name)});
  }
  return ports;
}

std::vector<int> tensors_of(const std::vector<Port>& ports) {
  std::vector<int> tensors;
  std::ranges::transform(ports, std::back_inserter(tensors), &Port::tensor);
  return tensors;
}

/// What is left of a signature when the user has cut it.
struct Part {
  Part(const Model& model, const Signature& whole, const ReadOptions& options)
      : subgraph(model.subgraphs[whole.subgraph]),
        inputs(find_ports(options.inputs.value_or(std::vector<std::string>()), whole, subgraph)),
        outputs(options.outputs ? find_ports(*options.outputs, whole, subgraph) : whole.outputs) {
    if (outputs.empty()) fail("the model has no outputs");
    const std::vector<int> named = tensors_of(inputs);
    const std::set<int> cut(named.begin(), named.end());
    plan = schedule(model, subgraph, cut, tensors_of(outputs));
    for (const Port& port : whole.inputs) {
      if (!cut.contains(port.tensor) && (!options.inputs || plan.used.contains(port.tensor))) inputs.push_back(port);
    }
  }

  const Subgraph& subgraph;
  std::vector<Port> inputs;
  std::vector<Port> outputs;
  Schedule plan;
};

void expect_numbers(const Port& port, const Subgraph& subgraph, const char* side) {
  const Declared& tensor = subgraph.tensors[port.tensor];
  if (tensor.kind == Declared::Kind::kNumbers) return;
  unsupported("the ", side, " ", quote(port.name), " has the type ", tensor.type_name,
              ", which is not supported there; cut the model with inputs= or outputs=");
}

DeclaredInput describe_input(const Port& port, const Subgraph& subgraph) {
  expect_numbers(port, subgraph, "input");
  const Declared& tensor = subgraph.tensors[port.tensor];
  DeclaredInput input{port.name, tensor.dtype, std::vector<ReadOptions::Extent>()};
  for (const std::int64_t extent : tensor.open_shape) {
    input.shape->push_back(extent < 0 ? ReadOptions::Extent("") : extent);
  }
  return input;
}

/// None if the model changed a variable in a way that `changes` lacked, and now has.
std::optional<Graph> read_graph(const Model& model, const Part& part, const ReadOptions& options, Changes& changes) {
  Graph graph;
  Draft draft(graph);
  std::vector<DeclaredInput> inputs;
  for (const Port& port : part.inputs) inputs.push_back(describe_input(port, part.subgraph));
  const std::map<std::string, Item> given = add_inputs(graph, inputs, options);
  Scope scope{draft, part.subgraph};
  for (const Port& port : part.inputs) scope.items[port.tensor] = given.at(port.name);

  Translator translator(model, draft, changes);
  Items results;
  try {
    results = translator.translate(std::move(scope), part.plan, tensors_of(part.outputs));
    expect_symbols_free(graph, inputs, options);
  } catch (const Error& error) {
    if (!translator.variables().surprised()) throw Error(error.kind(), error.what() + replaced_shapes(inputs, options));
  }
  if (translator.variables().surprised()) return std::nullopt;
  translator.refusals().expect_none();

  for (std::size_t i = 0; i < results.size(); ++i) {
    const std::string& name = part.outputs[i].name;
    if (std::ranges::count(part.outputs, name, &Port::name) > 1) fail("there are two outputs named ", quote(name));
    expect_numbers(part.outputs[i], part.subgraph, "output");
    graph.set_origins({name});
    add_output(draft, name, results[i]);
  }
  translator.variables().add_outputs();
  graph.set_origins({});
  return graph;
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  // A flatbuffer has its identifier after the offset of its root.
  const std::string_view text = text_of(bytes);
  return text.size() >= 8 && text.substr(4, 4) == "TFL3";
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  if (options.weights) fail("a TFLite model holds its own weights, so no file of them can be given");
  const Model model = parse_model(file);
  const Part part(model, find_signature(model, options.signature), options);
  // Each round that fails adds to the changes, and there are only so many variables.
  for (Changes changes;;) {
    if (std::optional<Graph> graph = read_graph(model, part, options, changes)) return std::move(*graph);
  }
}

}  // namespace kiln::tflite
