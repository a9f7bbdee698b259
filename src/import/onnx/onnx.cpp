// Decides a model's signature, and has the rest translated.
#include "import/onnx/onnx.h"

#include <algorithm>

#include "import/inputs.h"
#include "import/onnx/schedule.h"
#include "import/onnx/tensors.h"
#include "import/onnx/translator.h"
#include "import/onnx/types.h"
#include "import/ports.h"
#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

using Names = std::vector<std::string>;

Graph read_graph(const proto::Model& model, const ModelFile& file, const ReadOptions& options);

template <typename Messages>
auto find_named(const Messages& messages, const std::string& name) {
  const auto found = std::ranges::find_if(messages, [&](const auto& message) { return message.name() == name; });
  return found == messages.end() ? nullptr : &*found;
}

/// Viewers show the names of nodes, which are easily taken for those of tensors.
void refuse_node_name(const proto::Graph& source, const std::string& name) {
  const proto::Node* node = find_named(source.nodes(), name);
  if (!node || find_named(source.inputs(), name) || find_named(source.weights(), name)) return;
  const auto computes_it = [&](const proto::Node& other) { return std::ranges::count(other.outputs(), name) > 0; };
  if (std::ranges::any_of(source.nodes(), computes_it)) return;
  Names outputs;
  for (const std::string& output : node->outputs()) {
    if (!output.empty()) outputs.push_back(quote(output));
  }
  fail(quote(name), " names a node, not a tensor; that node computes ", join(outputs));
}

bool is_state(const std::string& name, const ReadOptions& options) {
  return std::ranges::count(options.state, name) > 0;
}

/// The tensors that the user names, then the model's own inputs, as far as a cut leaves them needed.
Names input_names(const proto::Graph& source, const Names& outputs, const ReadOptions& options) {
  Names names = options.inputs.value_or(Names());
  const std::set<std::string> cut(names.begin(), names.end());
  const std::set<std::string> used = options.inputs ? schedule(source, cut, outputs).used : std::set<std::string>();
  for (const proto::Declaration& input : source.inputs()) {
    const std::string& name = input.name();
    if (cut.contains(name) || (options.inputs && !used.contains(name))) continue;
    // Old exporters list every weight as an input too.
    if (!find_named(source.weights(), name) || options.shapes.contains(name) || options.constants.contains(name) ||
        is_state(name, options)) {
      names.push_back(name);
    }
  }
  return names;
}

DeclaredInput from_declaration(const proto::Declaration& declaration) {
  return read_type(declaration.name(), declaration.type());
}

DeclaredInput from_type(const std::string& name, const Type& type) {
  DeclaredInput input{name, type.dtype, std::vector<ReadOptions::Extent>()};
  for (const Dim& extent : type.shape) {
    if (extent.is_constant()) {
      input.shape->emplace_back(extent.value());
    } else {
      input.shape->emplace_back(extent.atom() ? extent.atom()->name : "");
    }
  }
  return input;
}

/// What the file says of a tensor or, where it is silent, what follows from the nodes before it.
DeclaredInput describe_input(const proto::Model& model, const ModelFile& file, const ReadOptions& options,
                             const std::string& name) {
  const proto::Graph& source = model.graph();
  if (const auto* declaration = find_named(source.inputs(), name)) return from_declaration(*declaration);
  for (const auto* declarations : {&source.annotations(), &source.outputs()}) {
    const auto* declaration = find_named(*declarations, name);
    if (declaration && declaration->type().tensor().element_type() != 0 &&
        (declaration->type().tensor().has_shape() || options.shapes.contains(name))) {
      return from_declaration(*declaration);
    }
  }
  const Graph before = read_graph(
      model, file, {.outputs = Names{name}, .weights = options.weights, .before_opening = options.before_opening});
  if (before.outputs().size() > 1) unsupported("a model cannot be cut at a sequence or an optional");
  return from_type(name, before.outputs()[0].value.type());
}

/// Makes the state `input` start as its initializer does, or fails.
void start_from(const Tensor& initializer, DeclaredInput& input) {
  for (std::int64_t i = 0; i < initializer.size(); ++i) {
    if (initializer.float_at(i) == 0) continue;
    unsupported("its initializer is not zero, but state always starts as zeros",
                "\n  remove the initializer from the model, or pass the value in each run: --shape or shapes= makes it "
                "an input");
  }
  // An open size might start at 0.
  if (initializer.size() > 0) input.shape.emplace(initializer.shape().begin(), initializer.shape().end());
}

Graph read_graph(const proto::Model& model, const ModelFile& file, const ReadOptions& options) {
  Graph graph;
  SideFiles external(file, options);
  Draft draft(graph);
  Translator translator(model, file, external);

  const Names outputs = options.outputs.value_or(output_names(model.graph()));
  if (outputs.empty()) fail("the model has no outputs");
  for (const std::string& name : options.outputs.value_or(Names())) refuse_node_name(model.graph(), name);
  std::vector<DeclaredInput> inputs;
  for (const std::string& name : input_names(model.graph(), outputs, options)) {
    try {
      inputs.push_back(describe_input(model, file, options, name));
      if (const auto* initializer = is_state(name, options) ? find_named(model.graph().weights(), name) : nullptr)
        start_from(read_tensor(*initializer, file, external), inputs.back());
    } catch (const Error& error) {
      throw error.within(cat("input ", quote(name)));
    }
  }

  const std::map<std::string, Item> given = add_inputs(graph, inputs, options);
  Items results;
  try {
    results = translator.translate(draft, model.graph(), given, outputs);
    expect_symbols_free(graph, inputs, options);
  } catch (const Error& error) {
    throw Error(error.kind(), error.what() + replaced_shapes(inputs, options));
  }
  translator.expect_all_supported();
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (std::ranges::count(outputs, outputs[i]) > 1) fail("there are two outputs named ", quote(outputs[i]));
    graph.set_origins({outputs[i]});
    add_output(draft, outputs[i], results[i]);
  }
  graph.set_origins({});
  return graph;
}

}  // namespace

Graph read(const ModelFile& file, const ReadOptions& options) {
  return read_graph(parse_model(file.bytes), file, options);
}

}  // namespace kiln::onnx
