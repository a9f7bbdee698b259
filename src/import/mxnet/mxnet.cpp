// Makes a network of the nodes of a symbol.
#include "import/mxnet/mxnet.h"

#include <algorithm>
#include <cctype>
#include <filesystem>

#include "import/json.h"
#include "import/mxnet/operators.h"
#include "import/mxnet/params.h"
#include "import/network/literals.h"
#include "import/side_files.h"

namespace kiln::mxnet {
namespace {

using namespace network;

/// Hints for training and for other devices. So is any that starts with two underscores.
const std::set<std::string_view> kIgnored{"workspace",       "cudnn_tune",  "cudnn_off", "lr_mult",  "wd_mult",
                                          "ctx_group",       "ctx",         "num_args",  "momentum", "sparse_grad",
                                          "force_mirroring", "mirror_stage"};
/// The second input of each is a label, which inference does not read.
const std::set<std::string_view> kLosses{"SoftmaxOutput",          "Softmax",
                                         "LinearRegressionOutput", "LogisticRegressionOutput",
                                         "MAERegressionOutput",    "SVMOutput"};
const std::set<std::string_view> kWeighted{"Convolution",  "Deconvolution", "FullyConnected", "BatchNorm",
                                           "InstanceNorm", "LayerNorm",     "Embedding",      "LeakyReLU"};

/// Versions differ in the key that they are under.
Datum attributes_of(const Datum& node) {
  Datum::Fields all;
  for (const char* key : {"attrs", "attr", "param"}) {
    for (const auto& [name, text] : node[key].is_null() ? Datum::Fields() : node[key].fields())
      all.emplace_back(name, parse_literal(text.text()));
  }
  return all;
}

class SymbolReader {
 public:
  SymbolReader(const Datum& symbol, std::map<std::string, Tensor> weights) : nodes_(symbol.at("nodes")) {
    net_.weights = std::move(weights);
    for (const Datum& node : nodes_.list()) add_node(node);
    for (const Datum& head : symbol.at("heads").list()) {
      const std::string tensor = tensor_of(head);
      net_.outputs.push_back({output_name(head), tensor});
    }
    for (Layer& layer : net_.layers) {
      if (layer.outputs.empty()) layer.outputs.push_back(layer.name);
    }
  }

  Network take() { return std::move(net_); }

 private:
  static bool is_variable(const Datum& node) { return node.at("op").text() == "null"; }

  void add_node(const Datum& node) {
    if (!is_variable(node)) {
      Layer layer{node.at("name").text(), node.at("op").text()};
      for (const auto& attribute : Datum::Fields(attributes_of(node).fields())) {
        if (!attribute.first.starts_with("__") && !kIgnored.contains(attribute.first))
          layer.attributes.push_back(attribute);
      }
      for (const Datum& entry : node.at("inputs").list()) {
        if (!kLosses.contains(layer.type) || layer.inputs.empty()) layer.inputs.push_back(tensor_of(entry));
      }
      // Before version 0.9 the statistics were not listed.
      if (layer.type.starts_with("BatchNorm") && layer.inputs.size() == 3) {
        for (const char* suffix : {"_moving_mean", "_moving_var"})
          layer.inputs.push_back(variable(layer.name + suffix, {}));
      }
      net_.layers.push_back(std::move(layer));
    }
    layers_.push_back(std::ssize(net_.layers) - 1);
  }

  /// What the parameters lack is an input.
  std::string variable(const std::string& name, const Datum& attributes) {
    if (net_.weights.contains(name) || std::ranges::count(net_.inputs, name, &DeclaredInput::name) > 0) return name;
    if (!attributes["__lr_mult__"].is_null()) fail("the weight ", quote(name), " is missing", kAdvice);
    const DType dtype = numbered_type(std::max<std::int64_t>(integer_or_zero(attributes["__dtype__"]), 0));
    const Ints shape = integers_of(attributes["__shape__"]);
    net_.inputs.push_back(shape.empty() ? DeclaredInput{name, dtype} : declared(name, dtype, shape));
    return name;
  }

  /// Only the outputs that are read are listed. Nodes may share a name, so later ones get their number too.
  std::string tensor_of(const Datum& entry) {
    constexpr std::int64_t kMostOutputs = 1 << 16;
    const std::int64_t number = entry.at(0).integer();
    const std::int64_t port = entry.at(1).integer();
    if (number < 0 || number >= std::ssize(layers_) || port < 0 || port >= kMostOutputs)
      fail("a node reads output ", port, " of node ", number, ", which does not come before it");
    const Datum& node = nodes_.at(number);
    if (is_variable(node)) return variable(node.at("name").text(), attributes_of(node));
    Layer& layer = net_.layers[layers_[number]];
    while (std::ssize(layer.outputs) <= port) {
      const std::string name = output_name(Datum::List{number, layer.outputs.size()});
      layer.outputs.push_back(tensors_.insert(name).second ? name : cat(name, "#", number));
    }
    return layer.outputs[port];
  }

  std::string output_name(const Datum& entry) const {
    const Datum& node = nodes_.at(entry.at(0).integer());
    const std::string& name = node.at("name").text();
    const std::string& type = node.at("op").text();
    const std::int64_t port = entry.at(1).integer();
    if (is_variable(node)) return name;
    if (type == "RNN" && port > 0) return name + (port == 1 ? "_state_output" : "_statecell_output");
    if (type.ends_with("Proposal") && port > 0) return name + "_score";
    // MXNet numbers them if there are several, even if it hides the others.
    const std::string kind = text_or_empty(attributes_of(node)["ret_typ"]);
    const bool is_numbered = port > 0 || type == "SliceChannel" || type == "amp_multicast" || type == "sort" ||
                             type == "_contrib_box_nms" || kind == "value" || kind == "both";
    return cat(name, "_output", is_numbered ? cat(port) : "");
  }

  Datum nodes_;
  Network net_;
  std::vector<std::int64_t> layers_;  // of each node so far
  std::set<std::string> tensors_;
};

/// An operator has had several spellings, such as _Plus, _plus, elemwise_add, broadcast_plus and _PlusScalar.
const Row* find_operator(const std::string& type) {
  static const ConverterTable<Row> kTable{arithmetic_operators, elementwise_operators, tensor_operators,
                                          layer_operators, detection_operators};
  if (type == "Softmax") return kTable.find("softmaxoutput");
  if (type.find("quantiz") != std::string::npos || type.starts_with("_sg_")) return nullptr;
  std::string name;
  for (const unsigned char letter : type) {
    if (letter != '_') name += static_cast<char>(std::tolower(letter));
  }
  if (const Row* row = kTable.find(name)) return row;
  for (const std::string_view prefix : {"contrib", "broadcast", "elemwise"}) {
    if (name.starts_with(prefix)) name.erase(0, prefix.size());
  }
  for (const std::string_view suffix : {"scalar", "v1"}) {
    if (name.ends_with(suffix)) name.resize(name.size() - suffix.size());
  }
  return kTable.find(name);
}

/// "net-symbol.json" has "net-0000.params", of whatever epoch.
std::map<std::string, Tensor> read_weights(const ModelFile& file, const ReadOptions& options) {
  SideFiles files(file, options);
  const std::string stem = std::filesystem::path(file.path.value_or("")).stem();
  const std::optional<std::string> location =
      files.weights_like(".params", stem.ends_with("-symbol") ? stem.substr(0, stem.rfind("symbol")) : "");
  if (!location) return {};
  try {
    return read_params(files.open(*location));
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(files.resolve(*location))));
  }
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  const std::string_view text = text_of(bytes);
  constexpr std::size_t kLongestPreamble = 1 << 12;
  const std::string_view start = text.substr(0, kLongestPreamble);
  return start.find('\0') == std::string_view::npos && start.find("\"inputs\"") != std::string_view::npos &&
         start.find("\"op\"") != std::string_view::npos && text.find("\"nodes\"") != std::string_view::npos &&
         start.find("\"null\"") != std::string_view::npos;
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Network net = SymbolReader(parse_json(text_of(file.bytes)), read_weights(file, options)).take();
  expect_weights(net, options, kWeighted, kAdvice);
  return translate(net, options, dialect_of<Call>("node", find_operator));
}

void refuse_weights(const ModelFile& file) {
  if (is_params(file.bytes))
    fail("it holds the weights of an MXNet model\n  pass the -symbol.json that export() writes beside it");
}

}  // namespace kiln::mxnet
