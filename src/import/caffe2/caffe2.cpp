// Makes one network of a predict net and of the init net that fills its weights.
#include "import/caffe2/caffe2.h"

#include <algorithm>
#include <filesystem>

#include "caffe2/net.proto.h"
#include "import/caffe2/operators.h"
#include "import/json.h"
#include "import/protobuf_text.h"
#include "import/protobuf_wire.h"
#include "import/side_files.h"

namespace kiln::caffe2 {
namespace {

using namespace network;
using Bytes = std::span<const std::byte>;

/// Hints for other devices and for training.
const std::set<std::string_view> kIgnored{
    "use_cudnn", "exhaustive_search", "cudnn_exhaustive_search",        "ws_nbytes_limit", "shared_buffer",
    "algo",      "float16_compute",   "convolution_transform_strategy", "engine",          "momentum",
    "no_bias"};
const std::set<std::string_view> kWeighted{"Conv",         "ConvRelu",  "ConvTranspose", "FC",
                                           "FCTransposed", "SpatialBN", "InstanceNorm",  "PRelu"};

/// Helpers give an order to operators that have no use for one.
struct OperatorCall : Call {
  OperatorCall(Draft& draft, const Layer& layer, Items inputs) : Call(draft, layer, std::move(inputs)) {
    ignore("order");
  }
};

bool is_text(Bytes bytes) {
  return starts_with_field(text_of(bytes),
                           {"name", "op", "type", "device_option", "arg", "external_input", "external_output"}) &&
         has_field(text_of(bytes), {"op"});
}

/// Whether an operator of a binary net has a type and the field `number`.
bool has_operator_with(Bytes bytes, int number) {
  constexpr int kOperator = 2;
  constexpr int kType = 4;
  return std::ranges::any_of(wire_fields(bytes), [&](const WireField& field) {
    const std::vector<WireField> inner = wire_fields(field.number == kOperator ? field.bytes : Bytes());
    return std::ranges::count(inner, kType, &WireField::number) == 1 && inner[0].number == number;
  });
}

Datum parse_net(Bytes bytes, const std::shared_ptr<const void>& owner) {
  static const Schema kSchema(kNetProto);
  return is_text(bytes) ? parse_text_protobuf(text_of(bytes)) : kSchema.read("Net", bytes, owner);
}

/// Operators seldom have names, so one goes by its first output.
Layer layer_of(const Datum& op) {
  Layer layer{"", op.at("type").text(), names_of(op["input"]), names_of(op["output"])};
  if (!layer.outputs.empty()) layer.name = layer.outputs[0];
  for (const Datum& argument : items_of(op["arg"])) {
    const std::string& name = argument.at("name").text();
    for (const auto& [kind, value] : argument.fields()) {
      if (kind != "name" && !kIgnored.contains(name)) layer.attributes.emplace_back(name, value);
    }
  }
  return layer;
}

std::optional<Tensor> given_tensor(const Layer& layer) try {
  const Datum arguments = layer.attributes;
  const Ints shape = integers_of(arguments["shape"]);
  if (layer.type == "GivenTensorFill") return floats_of(arguments["values"]).reshaped(shape);
  if (layer.type != "GivenTensorIntFill" && layer.type != "GivenTensorInt64Fill") return std::nullopt;
  const Ints values = integers_of(arguments["values"]);
  return Tensor::of_integers(layer.type == "GivenTensorIntFill" ? DType::kInt32 : DType::kInt64, {std::ssize(values)},
                             values)
      .reshaped(shape);
} catch (const Error& error) {
  throw error.within(cat("the weight ", quote(layer.name)));
}

/// "predict_net.pb" has "init_net.pb", and Detectron's "model.pb" has "model_init.pb".
Datum read_init_net(const ModelFile& file, const ReadOptions& options) {
  SideFiles files(file, options);
  std::string stem = std::filesystem::path(file.path.value_or("predict_net")).stem();
  const std::size_t word = stem.rfind("predict");
  stem = word == std::string::npos ? stem + "_init" : stem.replace(word, std::string_view("predict").size(), "init");
  for (const std::string& location :
       {stem + ".pb", stem + ".pbtxt", std::string("init_net.pb"), std::string("init_net.pbtxt")}) {
    if (!files.has(location)) continue;
    try {
      const std::shared_ptr<const MappedFile> init = files.open(location);
      return parse_net(init->bytes(), init);
    } catch (const Error& error) {
      throw error.within(cat("cannot read ", quote(files.resolve(location))));
    }
  }
  return {};
}

/// An exporter also fills each input, so that the blob exists: with one zero, or with a constant that it gives no
/// value.
bool is_placeholder(const Layer& filler, const std::vector<Layer>& layers, const ReadOptions& options) {
  const Datum arguments = filler.attributes;
  const Ints shape = integers_of(arguments["shape"]);
  const auto reads_first = [&](const Layer& layer) { return !layer.inputs.empty() && layer.inputs[0] == filler.name; };
  if (options.shapes.contains(filler.name)) return true;
  if (filler.type == "GivenTensorFill" && shape == Ints{1, 1}) {
    const Tensor values = floats_of(arguments["values"]);
    return values.size() == 1 && values.float_at(0) == 0 && !std::ranges::any_of(layers, [&](const Layer& layer) {
             return kWeighted.contains(layer.type) && !reads_first(layer) &&
                    std::ranges::count(layer.inputs, filler.name) > 0;
           });
  }
  return filler.type == "ConstantFill" && arguments["value"].is_null() && std::ranges::any_of(layers, reads_first);
}

/// The blobs that are read before they are written are inputs. Without `external_output`, those never read are outputs.
void find_ports(Network& net, const Names& outputs) {
  std::set<std::string> known;
  Names unread;
  for (const Layer& layer : net.layers) {
    for (std::size_t i = 0; i < layer.inputs.size(); ++i) {
      const std::string& name = layer.inputs[i];
      const DType dtype = layer.type == "Gather" && i == 1 ? DType::kInt32 : DType::kFloat32;
      if (!net.weights.contains(name) && known.insert(name).second) net.inputs.push_back({name, dtype});
      std::erase(unread, name);
    }
    known.insert(layer.outputs.begin(), layer.outputs.end());
    // The later outputs of the others are for training.
    const auto end = layer.type == "Split" || layer.outputs.empty() ? layer.outputs.end() : layer.outputs.begin() + 1;
    unread.insert(unread.end(), layer.outputs.begin(), end);
  }
  for (const std::string& name : outputs.empty() ? unread : outputs) net.outputs.push_back({name, name});
}

}  // namespace

bool is_model(Bytes bytes) {
  return is_text(bytes) ? has_field(text_of(bytes), {"input"}, 1) : has_operator_with(bytes, 1);
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Datum predict = parse_net(file.bytes, file.owner);
  std::vector<Layer> layers;
  for (const Datum& op : items_of(predict["op"])) layers.push_back(layer_of(op));

  Network net;
  for (const Datum& op : items_of(read_init_net(file, options)["op"])) {
    Layer filler = layer_of(op);
    if (is_placeholder(filler, layers, options)) continue;
    if (const std::optional<Tensor> tensor = given_tensor(filler)) {
      net.weights.insert_or_assign(filler.name, *tensor);
    } else {
      net.layers.push_back(std::move(filler));
    }
  }
  net.layers.insert(net.layers.end(), layers.begin(), layers.end());
  find_ports(net, names_of(predict["external_output"]));
  expect_weights(net, options, kWeighted,
                 "\n  put the init net that fills it beside the model, or pass that with weights= or --weights");
  return translate(net, options, dialect_of<OperatorCall>("operator", find_operator));
}

void refuse_weights(const ModelFile& file) {
  if (is_text(file.bytes) ||
      (has_operator_with(file.bytes, 2) && text_of(file.bytes).find("GivenTensor") != std::string_view::npos))
    fail("it is the init net of a Caffe2 model\n  pass its predict net");
}

}  // namespace kiln::caffe2
