// Makes layers of those of a neural network.
#include "import/coreml/layers.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;

/// One field says both what kind it is and how it is set.
Layer layer_of(const Datum& given) {
  const std::set<std::string_view> common{"name", "inputs", "outputs", "input_shapes", "output_shapes", "is_updatable"};
  Layer layer{text_or_empty(given["name"]), "", names_of(given["inputs"]), names_of(given["outputs"])};
  for (const auto& [name, value] : given.fields()) {
    if (common.contains(name)) continue;
    layer.type = name;
    if (value.is(Datum::Kind::kFields)) layer.attributes = value.fields();
  }
  return layer;
}

/// One that names no feature is for every image.
Datum preprocessing_of(const Datum& neural, const std::string& feature) {
  for (const Datum& steps : items_of(neural["preprocessing"])) {
    if (steps["feature"].is_null() || steps["feature"].text() == feature) return steps;
  }
  return {};
}

Values classify(Call& call) {
  const Shape labels = to_shape(call.all_integers("labels"));
  return classified(call.input(0), labels.empty() ? Value() : dimensions(call.graph(), labels));
}

Rows port_layers() { return {{"input", enter}, {"output", leave}, {"classify", classify}}; }

Value dequantized(Call& call, const Datum& weights, const Shape& shape, const std::string& role,
                  std::int64_t channel_axis) {
  const Datum& quantization = weights["quantization"];
  const bool is_signed = weights["codes"].is_null();
  const Tensor codes =
      unpacked(weights.at(is_signed ? "signed_codes" : "codes").tensor().bytes(), integer_or_zero(quantization["bits"]),
               product(shape).value(), BitOrder::kHighFirst, is_signed);
  const Value x = call.weight(codes, shape, role);
  const auto numbers = [&](const Datum& floats) { return constant(call.graph(), floats_of(floats)); };
  if (!quantization["table"].is_null()) return gather(numbers(quantization["table"]["floats"]), {x});
  const Datum& linear = quantization.at("linear");
  const Value y = cast(x, DType::kFloat32) * aligned_at(numbers(linear["scales"]), x, channel_axis);
  return linear["offsets"].is_null() ? y : y + aligned_at(numbers(linear["offsets"]), x, channel_axis);
}

}  // namespace

void add_neural_network(Network& net, const Datum& neural, const Datum& description) {
  const bool has_exact_arrays = !neural["has_exact_arrays"].is_null();
  for (const Datum& feature : items_of(description["inputs"])) {
    const bool is_image = !feature["type"]["image"].is_null();
    net.layers.push_back(
        port_layer("input", feature,
                   {{"has_five_axes", is_image ? neural["has_images_of_rank_4"].is_null() : !has_exact_arrays},
                    {"preprocessing", is_image ? preprocessing_of(neural, feature.at("name").text()) : Datum()}}));
  }
  for (const Datum& layer : items_of(neural["layers"])) net.layers.push_back(layer_of(layer));

  const bool classifies = !neural["labels"].is_null() || !neural["text_labels"].is_null();
  if (classifies && !net.layers.empty() && !net.layers.back().outputs.empty()) {
    const std::string source =
        neural["probabilities"].is_null() ? net.layers.back().outputs[0] : neural["probabilities"].text();
    const std::string label = text_or_empty(description["label"]);
    net.layers.push_back({label,
                          "classify",
                          {source},
                          {label, text_or_empty(description["probabilities"])},
                          {{"labels", neural["labels"]["numbers"]}}});
  }
  for (const Datum& feature : items_of(description["outputs"]))
    net.layers.push_back(port_layer("output", feature, {{"has_five_axes", !has_exact_arrays}}));
}

const Row* find_layer(const std::string& type) {
  static const ConverterTable<Row> kTable{port_layers,        image_layers,  weighted_layers,
                                          elementwise_layers, tensor_layers, recurrent_layers};
  return kTable.find(type);
}

Value weights_of(Call& call, const Datum& weights, const Shape& shape, const std::string& role,
                 std::int64_t channel_axis) {
  if (!weights["quantization"].is_null()) return dequantized(call, weights, shape, role, channel_axis);
  return call.weight(weights["halves"].is_null() ? floats_of(weights["floats"])
                                                 : weights["halves"].tensor().viewed_as(DType::kFloat16),
                     shape, role);
}

Value weights_of(Call& call, const std::string& name, const Shape& shape, std::int64_t channel_axis) {
  return weights_of(call, call.attribute(name), shape, name, channel_axis);
}

Value bias_of(Call& call, const Shape& shape) {
  call.ignore("bias");
  return call.flag("has_bias") ? weights_of(call, "bias", shape) : Value();
}

double real_or(Call& call, std::string_view name, double usual) {
  return call.real(name, 0) == 0 ? usual : call.real(name);
}

}  // namespace kiln::coreml
