// Makes a network of the layers that Caffe has in its test phase.
#include "import/caffe/caffe.h"

#include <algorithm>
#include <cctype>

#include "caffe/weights.proto.h"
#include "import/caffe/layers.h"
#include "import/json.h"
#include "import/protobuf_text.h"
#include "import/protobuf_wire.h"
#include "import/side_files.h"

namespace kiln::caffe {
namespace {

using namespace network;

constexpr std::string_view kSuffix = ".caffemodel";
/// Those that only training reads.
const std::set<std::string_view> kIgnored{"param",          "blobs_lr",      "weight_decay", "loss_weight",
                                          "propagate_down", "weight_filler", "bias_filler",  "filler",
                                          "scale_filler",   "engine"};
/// Their tops are inputs whose shapes the file does not give.
const std::set<std::string> kSources{"data", "imagedata", "hdf5data", "memorydata", "dummydata", "annotateddata"};

/// The old layers have their types in capitals, with underscores.
std::string plain(const std::string& type) {
  std::string letters;
  for (const unsigned char letter : type) {
    if (letter != '_') letters += static_cast<char>(std::tolower(letter));
  }
  return letters;
}

/// A net that is only run has no stages, and the level 0.
bool holds(const Datum& rule) {
  return (rule["phase"].is_null() || rule["phase"].text() == "TEST") && rule["stage"].is_null() &&
         integer_or_zero(rule["min_level"]) <= 0 && integer_or_zero(rule["max_level"]) >= 0;
}

bool is_included(const Datum& layer) {
  if (!layer["include"].is_null()) return std::ranges::any_of(items_of(layer["include"]), holds);
  return std::ranges::none_of(items_of(layer["exclude"]), holds);
}

/// The fields of all its `..._param` messages become its attributes.
Layer layer_of(const Datum& given) {
  if (!given["layer"].is_null()) unsupported("it has Caffe's oldest layers\n  convert it with upgrade_net_proto_text");
  Layer layer{text_or_empty(given["name"]), given.at("type").text(), names_of(given["bottom"]), names_of(given["top"])};
  const std::set<std::string_view> read{"name", "type", "bottom", "top", "include", "exclude"};
  for (const auto& [name, value] : given.fields()) {
    if (read.contains(name) || (name == "phase" && value.text() == "TEST")) continue;
    for (const auto& field : name.ends_with("_param") ? value.fields() : Datum::Fields{{name, value}}) {
      if (!kIgnored.contains(field.first)) layer.attributes.push_back(field);
    }
  }
  return layer;
}

void add_inputs(Network& net, const Names& names, const Datum::List& shapes) {
  if (shapes.size() > 1 && shapes.size() != names.size())
    fail("there are ", shapes.size(), " shapes for ", names.size(), " inputs");
  for (std::size_t i = 0; i < names.size(); ++i) {
    net.inputs.push_back(shapes.empty()
                             ? DeclaredInput{names[i], DType::kFloat32}
                             : declared(names[i], DType::kFloat32, integers_of(shapes[i % shapes.size()]["dim"])));
  }
}

/// `input_dim` has four numbers for each.
Datum::List shapes_of_inputs(const Datum& text) {
  Datum::List shapes = items_of(text["input_shape"]);
  const Datum::List sizes = items_of(text["input_dim"]);
  if (sizes.size() % 4 != 0) fail("there must be four of input_dim for each input, not ", sizes.size());
  for (auto first = sizes.begin(); first != sizes.end(); first += 4)
    shapes.emplace_back(Datum::Fields{{"dim", Datum::List(first, first + 4)}});
  return shapes;
}

Network network_of(const Datum& text) {
  Network net;
  add_inputs(net, names_of(text["input"]), shapes_of_inputs(text));
  if (!text["layer"].is_null() && !text["layers"].is_null()) fail("it has both the old `layers` and the new `layer`");
  Names unread;
  for (const Datum& given : items_of(text[text["layer"].is_null() ? "layers" : "layer"])) {
    if (!is_included(given)) continue;
    Layer layer = layer_of(given);
    if (plain(layer.type) == "input" || kSources.contains(plain(layer.type))) {
      add_inputs(net, layer.outputs, items_of(given["input_param"]["shape"]));
      continue;
    }
    for (const std::string& name : layer.inputs) std::erase(unread, name);
    unread.insert(unread.end(), layer.outputs.begin(), layer.outputs.end());
    net.layers.push_back(std::move(layer));
  }
  for (const std::string& name : unread) net.outputs.push_back({name, name});
  return net;
}

/// In its shape, unless it is an old one, which always has four axes.
Tensor tensor_of(const Datum& blob) {
  Tensor elements = floats_of(blob["floats"]);
  if (!blob["doubles"].is_null()) elements = blob["doubles"].tensor().viewed_as(DType::kFloat64);
  return blob["shape"].is_null() ? elements : elements.reshaped(integers_of(blob["shape"]["dim"]));
}

/// Each layer gets the blobs of the one that has its name, as the attribute "blobs".
void add_blobs(Network& net, const std::shared_ptr<const MappedFile>& file) {
  static const Schema kSchema(kWeightsProto);
  const Datum stored = kSchema.read("Net", file->bytes(), file);
  std::map<std::string, Datum> blobs;
  for (const char* kind : {"old_layers", "layers"}) {
    for (const Datum& layer : items_of(stored[kind])) blobs[text_or_empty(layer["name"])] = layer["blobs"];
  }
  for (Layer& layer : net.layers) {
    Datum::List tensors;
    try {
      for (const Datum& blob : items_of(blobs[layer.name])) tensors.emplace_back(tensor_of(blob));
    } catch (const Error& error) {
      throw error.within(cat("layer ", quote(layer.name), ": its blob ", tensors.size()));
    }
    if (!tensors.empty()) layer.attributes.emplace_back("blobs", tensors);
  }
}

const Row* find_layer(const std::string& type) {
  static const ConverterTable<Row> kTable{weighted_layers, plain_layers, detection_layers};
  return kTable.find(plain(type));
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) {
  return starts_with_field(text_of(bytes), {"name", "input", "input_dim", "input_shape", "layer", "layers",
                                            "force_backward", "state"}) &&
         has_field(text_of(bytes), {"layer", "layers"});
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  Network net = network_of(parse_text_protobuf(text_of(file.bytes)));
  SideFiles files(file, options);
  if (const std::optional<std::string> location = files.weights_like(kSuffix)) {
    try {
      add_blobs(net, files.open(*location));
    } catch (const Error& error) {
      throw error.within(cat("cannot read ", quote(files.resolve(*location))));
    }
  }
  return translate(net, options, dialect_of<Call>("layer", find_layer));
}

void refuse_weights(const ModelFile& file) {
  constexpr int kLayer = 100;
  if (file.path.value_or("").ends_with(kSuffix) ||
      std::ranges::count(wire_fields(file.bytes), kLayer, &WireField::number) > 1)
    fail("it holds the weights of a Caffe model\n  pass the .prototxt that describes it");
}

}  // namespace kiln::caffe
