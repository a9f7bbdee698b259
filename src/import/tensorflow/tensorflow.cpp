// Gives a model its inputs and outputs, and has the rest translated.
#include "import/tensorflow/tensorflow.h"

#include <algorithm>

#include "import/inputs.h"
#include "import/tensorflow/attributes.h"
#include "import/tensorflow/interface.h"
#include "import/tensorflow/tensors.h"
#include "import/tensorflow/translator.h"
#include "tensorflow/schema.pb.h"

namespace kiln::tensorflow {
namespace {

using Extents = std::vector<ReadOptions::Extent>;
using Results = std::vector<std::pair<std::string, Operand>>;

/// Up to this version of GraphDef, a placeholder without axes may have any shape.
constexpr int kLastWithoutScalars = 21;

std::optional<Extents> declared_extents(const proto::Shape& shape) {
  const std::optional<Ints> sizes = read_shape(shape);
  if (!sizes) return std::nullopt;
  Extents extents;
  for (const std::int64_t size : *sizes) extents.push_back(size < 0 ? ReadOptions::Extent("") : size);
  return extents;
}

/// A tensor's type as some operation that reads it has it in its attributes.
std::optional<int> type_for_readers(const Network& network, Id given) {
  for (Id id = 0; id < network.size(); ++id) {
    if (network[id].inputs.empty() || network[id].inputs[0].from != given) continue;
    for (const char* name : {"T", "SrcT", "Tparams"}) {
      if (const proto::AttrValue& type = attribute_of(*network[id].node, name); type.has_type()) return type.type();
    }
  }
  return std::nullopt;
}

DeclaredInput from_type(const std::string& name, const Type& type) {
  DeclaredInput input{name, type.dtype, Extents()};
  for (const Dim& extent : type.shape) {
    input.shape->push_back(extent.is_constant() ? ReadOptions::Extent(extent.value()) : "");
  }
  return input;
}

DType input_type(int type) {
  if (const std::optional<DType> dtype = parse_dtype(type_name(type))) return *dtype;
  if (type_name(type) == "resource") {
    unsupported("it is a variable that the graph does not hold",
                "\n  save a SavedModel, or freeze the function with convert_variables_to_constants_v2");
  }
  unsupported("its type is ", type_name(type), ", which is not supported",
              "\n  save a signature that takes numbers, or cut a frozen graph after the nodes that decode it, with "
              "kiln.read(inputs=)");
}

Edges edges_of(const Ports& ports) {
  Edges edges(ports.size());
  std::ranges::transform(ports, edges.begin(), &Port::edge);
  return edges;
}

/// The operations that fill lookup tables when the model is loaded: themselves, or in version 2 by a function.
Ids table_fillers(const Network& network, Library& library) {
  const auto fills = [](const Operation& operation) {
    return operation.kind == "LookupTableImportV2" || operation.kind == "InitializeTableV2";
  };
  Ids fillers;
  for (Id id = 0; id < network.size(); ++id) {
    const Operation& operation = network[id];
    if (operation.inputs.empty() || network[operation.inputs[0].from].kind != "HashTableV2") continue;
    if (operation.kind == "StatefulPartitionedCall") {
      const Network& body = library.at(attribute_of(*operation.node, "f").func().name()).network;
      if (std::ranges::any_of(body.effects(), [&](Id each) { return fills(body[each]); })) fillers.push_back(id);
    } else if (fills(operation)) {
      fillers.push_back(id);
    }
  }
  return fillers;
}

void add_outputs(Graph& graph, const Results& results) {
  if (results.empty()) fail("the model has no outputs");
  std::set<std::string> names;
  for (const auto& [name, result] : results) {
    if (!names.insert(name).second) fail("there are two outputs named ", quote(name));
    if (!std::holds_alternative<Value>(result)) {
      unsupported("the output ", quote(name),
                  " is complex, a string, a list or a resource: choose others with kiln.read(outputs=)");
    }
    graph.add_output(name, std::get<Value>(result));
  }
}

class Reader {
 public:
  Reader(const proto::MetaGraph& model, bool has_signatures, const ModelFile& file, ReadOptions options)
      : model_(model),
        file_(file),
        options_(std::move(options)),
        network_(model.graph_def()),
        interface_(find_interface(model, has_signatures, network_, options_)),
        library_(model.graph_def()),
        checkpoint_(model, library_, file, options_) {}

  Graph read() {
    for (std::size_t i = 0; i < interface_.inputs.size(); ++i) {
      const Port& port = interface_.inputs[i];
      try {
        inputs_.push_back(describe(port, interface_.given[i]));
        expect_start_from_zeros(port);
      } catch (const Error& error) {
        throw error.within(cat("input ", quote(port.name)));
      }
    }
    // Each round that is void gives up an assumption, and there are only so many.
    while (true) {
      if (std::optional<Graph> graph = translate()) return std::move(*graph);
    }
  }

 private:
  /// The graph that computes one tensor from the model's placeholders.
  Graph read_up_to(Edge edge) const {
    const std::vector outputs{cat(network_[edge.from].name, ":", edge.output)};
    const ReadOptions options{
        .outputs = outputs, .weights = options_.weights, .before_opening = options_.before_opening};
    return Reader(model_, false, file_, options).read();
  }

  /// What the file says of a tensor or, where it is silent, what follows from the nodes before it.
  DeclaredInput describe(const Port& port, Id given) const {
    const proto::NodeDef& node = *network_[port.edge.from].node;
    if (node.op().starts_with("Placeholder") || node.op().starts_with("Var")) {
      const proto::AttrValue& shape = attribute_of(node, "shape");
      const int version = model_.graph_def().versions().producer();
      const bool is_open =
          !shape.has_shape() || (shape.shape().dim().empty() && version > 0 && version <= kLastWithoutScalars);
      return {port.name, input_type(attribute_of(node, "dtype").type()),
              is_open ? std::nullopt : declared_extents(shape.shape())};
    }
    try {
      return from_type(port.name, read_up_to(port.edge).outputs()[0].value.type());
    } catch (const Error&) {
      // To leave out what Kiln cannot import is the usual reason for a cut.
      const std::optional<int> type = type_for_readers(network_, given);
      if (!type) throw;
      const auto& shapes = attribute_of(node, "_output_shapes").list().shape();
      return {port.name, input_type(*type),
              port.edge.output < shapes.size() ? declared_extents(shapes[port.edge.output]) : std::nullopt};
    }
  }

  void expect_start_from_zeros(const Port& port) const {
    if (network_[port.edge.from].kind != "PlaceholderWithDefault" || std::ranges::count(options_.state, port.name) == 0)
      return;
    if (!is_all_zeros(read_up_to(port.edge).outputs()[0].value)) {
      unsupported("its default is not zero, but state always starts as zeros");
    }
  }

  /// The outputs that exist outside all branches and loops.
  Ports reachable_outputs(const Structure& structure) const {
    Ports outputs;
    for (const Port& port : interface_.outputs) {
      if (!structure.is_inside(port.edge)) {
        outputs.push_back(port);
      } else if (!interface_.is_guessed) {
        fail(quote(port.name), " lies inside a branch or a loop, so it cannot be an output");
      }
    }
    return outputs;
  }

  Results results_of(Translator& translator, Scope& scope) const {
    const Ports outputs = reachable_outputs(scope.structure);
    translator.run(scope, sources_of(edges_of(outputs)));
    Results results;
    for (const auto& [name, edge] : outputs) {
      const int count = interface_.is_guessed ? static_cast<int>(scope.find(edge.from)->size()) : 1;
      for (int i = 0; i < count; ++i) {
        const Operand result = translator.variables().settled(translator.operand(scope, {edge.from, edge.output + i}));
        const bool is_numeric = std::holds_alternative<Value>(result) || std::holds_alternative<Complex>(result);
        if (interface_.is_guessed && !is_numeric && !is_refused(result)) continue;
        results.emplace_back(i == 0 ? name : cat(name, ":", i), result);
      }
    }
    return results;
  }

  /// None if the model goes against `assigned_` or `stacks_lists_`, which are then put right.
  std::optional<Graph> translate() {
    Graph graph;
    Draft draft(graph);
    const std::map<std::string, Item> given = add_inputs(graph, inputs_, options_);
    const Structure structure(network_, sources_of(edges_of(interface_.outputs)));
    Scope scope{draft, network_, structure};
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      scope.results[interface_.given[i]] = {tensor_in(draft, given.at(inputs_[i].name))};
    }

    Variables variables(graph, checkpoint_, assigned_);
    Translator translator(file_, library_, variables, stacks_lists_);
    Results results;
    try {
      translator.run(scope, table_fillers(network_, library_));
      results = results_of(translator, scope);
      expect_symbols_free(graph, inputs_, options_);
    } catch (const ListIsNotStacked&) {
      stacks_lists_ = false;
      return std::nullopt;
    } catch (const Error& error) {
      if (!variables.surprised()) throw Error(error.kind(), error.what() + replaced_shapes(inputs_, options_));
    }
    if (variables.surprised()) return std::nullopt;
    if (variables.is_blocked() || std::ranges::any_of(results, is_refused, &Results::value_type::second)) {
      translator.refusals().expect_none();
    }
    add_outputs(graph, results);
    variables.add_outputs();
    graph.set_origins({});
    return graph;
  }

  const proto::MetaGraph& model_;
  const ModelFile& file_;
  ReadOptions options_;
  Network network_;
  Interface interface_;
  Library library_;
  Checkpoint checkpoint_;
  std::vector<DeclaredInput> inputs_;
  std::set<std::string> assigned_;
  bool stacks_lists_ = true;
};

}  // namespace

Graph read(const ModelFile& file, const ReadOptions& options) {
  return Reader(parse_model(file.bytes), is_saved_model(file.bytes), file, options).read();
}

}  // namespace kiln::tensorflow
