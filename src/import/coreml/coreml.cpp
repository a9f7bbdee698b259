// A model's features, which are its inputs and outputs.
#include "import/coreml/coreml.h"

#include <algorithm>

#include "coreml/model.proto.h"
#include "import/coreml/model.h"
#include "import/json.h"
#include "import/protobuf_wire.h"
#include "ops/operands.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;
using enum DType;

constexpr int kBlueFirst = 30;

DType dtype_of(const Datum& feature) {
  const std::map<std::int64_t, DType> types{
      {65552, kFloat16}, {65568, kFloat32}, {65600, kFloat64}, {131080, kInt8}, {131104, kInt32}};
  if (!feature["integer"].is_null() || !feature["text"].is_null()) return kInt64;
  if (!feature["real"].is_null()) return kFloat64;
  if (!feature["image"].is_null() || !feature["dictionary"].is_null()) return kFloat32;
  const auto found = types.find(integer_or_zero(feature["array"]["type"]));
  if (found == types.end()) unsupported("a feature has a type that is not supported");
  return found->second;
}

/// A size that may vary is 0.
Ints shape_of(const Datum& feature) {
  if (const Datum& image = feature["image"]; !image.is_null()) {
    const std::int64_t colors = integer_or_zero(image["colors"]);
    const bool is_fixed = image["choices"].is_null() && image["range"].is_null();
    return {colors == 20 || colors == kBlueFirst ? 3 : 1, is_fixed * integer_or_zero(image["height"]),
            is_fixed * integer_or_zero(image["width"])};
  }
  Ints shape = integers_of(feature["array"]["shape"]);
  const Datum::List ranges = items_of(feature["array"]["ranges"]["ranges"]);
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (axis < ranges.size() && integer_or_zero(ranges[axis]["least"]) != integer_or_zero(ranges[axis]["most"]))
      shape[axis] = 0;
    for (const Datum& choice : items_of(feature["array"]["choices"]["shapes"])) {
      const Ints other = integers_of(choice["numbers"]);
      if (axis < other.size() && other[axis] != shape[axis]) shape[axis] = 0;
    }
  }
  return shape;
}

/// A scaler multiplies, and then adds to each colour.
Value preprocessed(Call& call, Value image) {
  const Datum& steps = call.attribute("preprocessing");
  if (!steps["mean"].is_null()) return image - call.weight(floats_of(steps["mean"]["floats"]), image.shape(), "mean");
  if (steps["scaler"].is_null()) return image;
  const auto number = [&](const char* name) {
    return steps["scaler"][name].is_null() ? 0 : steps["scaler"][name].real();
  };
  std::vector biases =
      image.dim(0) == 1 ? std::vector{number("gray")} : std::vector{number("red"), number("green"), number("blue")};
  if (integer_or_zero(call.attribute("feature")["image"]["colors"]) == kBlueFirst) std::ranges::reverse(biases);
  return affine(image, number("scale") == 0 ? 1 : number("scale"), 0) +
         expand_dims(vector_of(call.graph(), biases), {1, 2});
}

}  // namespace

Layer port_layer(const char* type, const Datum& feature, Datum::Fields more) {
  const std::string& name = feature.at("name").text();
  more.emplace_back("feature", feature.at("type"));
  return {name, type, {name}, {name}, more};
}

/// An old network has five axes everywhere: sequence, batch, channel, height and width.
Value enter(Call& call) {
  const Datum& feature = call.attribute("feature");
  const bool has_five_axes = call.flag("has_five_axes");
  const bool keeps_integers = call.flag("keeps_integers") && !is_float(call.input(0).dtype());
  const Value x = keeps_integers ? call.input(0) : cast(call.input(0), kFloat32);
  if (!feature["image"].is_null()) return with_rank(preprocessed(call, of_rank(x, 3)), has_five_axes ? 5 : 4);
  if (!has_five_axes) return x;
  return with_rank(shape_of(feature).size() <= 1 && x.rank() <= 3 ? expand_dims(x, {-2, -1}) : x, 5);
}

Value leave(Call& call) {
  const Datum& feature = call.attribute("feature");
  Value y = cast(call.input(0), dtype_of(feature));
  if (!feature["image"].is_null() && integer_or_zero(feature["image"]["colors"]) <= kBlueFirst) y = clamp(y, 0, 255);
  const Shape declared = to_shape(shape_of(feature));
  const bool has_five_axes = call.flag("has_five_axes") && y.rank() == 5;
  if (!has_five_axes && feature["image"].is_null()) return y;
  if (!declared.empty() && product(declared) == product(y.shape())) return reshape(y, declared);
  return y.rank() > 3 && product({y.shape().begin(), y.shape().end() - 3}) == 1 ? merge_axes(y, 0, -3) : y;
}

Values classified(Value probabilities, Value labels) {
  probabilities = flattened(probabilities);
  const Value best = as_scalar(arg_extremum(Function::kMax, probabilities, 0));
  if (!labels) return {best, probabilities};
  labels = require_shape(labels, probabilities.shape(),
                         {"there are ", labels.shape(), " labels for ", probabilities.shape(), " probabilities"});
  return {gather(labels, {best}), probabilities};
}

Tensor unpacked(std::span<const std::byte> bytes, std::int64_t bits, std::int64_t count, BitOrder order,
                bool is_signed) {
  if (bits < 1 || bits > 8) fail("a code cannot have ", bits, " bits");
  if (count < 0 || count > 8 * std::ssize(bytes) || (count * bits + 7) / 8 != std::ssize(bytes))
    fail("its weights have ", bytes.size(), " bytes, but need ", count, " codes of ", bits, " bits");
  const auto byte = [&](std::size_t at) { return at < bytes.size() ? std::to_integer<unsigned>(bytes[at]) : 0U; };
  std::vector<std::byte> codes(count);
  for (std::int64_t i = 0; i < count; ++i) {
    const std::int64_t first = i * bits / 8;
    const std::int64_t skipped = i * bits % 8;
    const unsigned shifted = order == BitOrder::kLowFirst
                                 ? (byte(first) | byte(first + 1) << 8) >> skipped
                                 : (byte(first) << 8 | byte(first + 1)) >> (16 - skipped - bits);
    const unsigned code = shifted & ((1U << bits) - 1);
    codes[i] = static_cast<std::byte>(is_signed && code >> (bits - 1) != 0 ? code - (1U << bits) : code);
  }
  return {is_signed ? kInt8 : kUint8, {count}, std::move(codes)};
}

/// A version, a description that starts with an input or a function, and a kind of model, which is a field from 200 on.
bool is_model(std::span<const std::byte> bytes) {
  const std::vector<WireField> fields = wire_fields(bytes);
  return text_of(bytes).starts_with('\x08') && fields.size() == 2 && fields[0].number == 2 && fields[1].number >= 200;
}

Graph read(const ModelFile& file, const ReadOptions& options) {
  static const Schema kSchema(kModelProto);
  const Datum model = kSchema.read("Model", file.bytes, file.owner);
  const Datum& description = model.at("description");
  Network net;
  for (const Datum& feature : items_of(description["inputs"])) {
    if (!feature["type"]["text"].is_null() || !feature["type"]["dictionary"].is_null())
      unsupported("the input ", quote(feature.at("name").text()), " is text or a dictionary");
    net.inputs.push_back(
        declared(feature.at("name").text(), dtype_of(feature.at("type")), shape_of(feature.at("type"))));
  }
  for (const Datum& feature : items_of(description["outputs"]))
    net.outputs.push_back({feature.at("name").text(), feature.at("name").text()});

  if (!model["program"].is_null()) {
    add_program(net, model["program"], description, {file, options});
    return translate(net, options, program_dialect());
  }
  for (const char* kind : {"network", "classifier", "regressor"}) {
    if (model[kind].is_null()) continue;
    add_neural_network(net, model[kind], description);
    return translate(net, options, dialect_of<Call>("layer", find_layer));
  }
  unsupported(
      "of Core ML's models, Kiln reads neural networks and ML programs\n  of a pipeline, save the one that you need: "
      "spec.pipeline.models has them");
}

}  // namespace kiln::coreml
