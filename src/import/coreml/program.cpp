// Makes layers of the operations of an ML program's main function, and weights of its constants.
#include <algorithm>

#include "import/byte_cursor.h"
#include "import/coreml/operations.h"

namespace kiln::coreml {
namespace {

using namespace network;
using enum DType;

constexpr int kText = 2;

struct ElementType {
  DType dtype;
  int bits = 0;  // if it is packed
};

ElementType numbered_type(std::int64_t number) {
  const std::map<std::int64_t, ElementType> types{
      {1, {kBool}},    {10, {kFloat16}},  {11, {kFloat32}},  {12, {kFloat64}},  {13, {kBfloat16}}, {21, {kInt8}},
      {22, {kInt16}},  {23, {kInt32}},    {24, {kInt64}},    {25, {kInt8, 4}},  {31, {kUint8}},    {32, {kUint16}},
      {33, {kUint32}}, {35, {kUint8, 4}}, {36, {kUint8, 2}}, {37, {kUint8, 1}}, {38, {kUint8, 6}}, {39, {kUint8, 3}}};
  if (!types.contains(number)) unsupported("the element type ", number, " is not supported");
  return types.at(number);
}

const Datum& entry(const Datum& map, const char* key_field, const std::string& key) {
  const auto found =
      std::ranges::find(map.list(), key, [&](const Datum& each) { return text_or_empty(each[key_field]); });
  if (found == map.list().end()) fail("the program has no ", quote(key));
  return found->at("value");
}

class ProgramReader {
 public:
  ProgramReader(Network& net, SideFiles files) : net_(net), files_(std::move(files)) {}

  void add(const Datum& operation) {
    Layer layer{"", operation.at("type").text()};
    for (const Datum& output : items_of(operation["outputs"])) layer.outputs.push_back(output.at("variable").text());
    if (layer.outputs.empty()) unsupported("the operation ", quote(layer.type), " is not supported");
    layer.name = layer.outputs[0];
    try {
      if (layer.type == "const") return define(layer.name, entry(operation.at("attributes"), "key", "val"));
      for (const Datum& argument : items_of(operation["inputs"])) {
        for (const Datum& binding : items_of(argument["value"]["bindings"]))
          bind(layer, argument.at("key").text(), binding);
      }
      for (const Datum& attribute : items_of(operation["attributes"])) {
        if (attribute.at("key").text() != "name") bind(layer, attribute.at("key").text(), attribute);
      }
    } catch (const Error& error) {
      throw error.within(cat("operation ", quote(layer.name)));
    }
    net_.layers.push_back(std::move(layer));
  }

 private:
  /// `binding` has a variable or a value.
  void bind(Layer& layer, const std::string& role, const Datum& binding) {
    const std::string name =
        binding["variable"].is_null() ? cat(layer.name, ".", role, layer.inputs.size()) : binding["variable"].text();
    if (binding["variable"].is_null()) define(name, binding.at("value"));
    if (texts_.contains(name)) {
      layer.attributes.emplace_back(role, texts_.at(name));
    } else {
      layer.inputs.push_back(name);
      layer.roles.push_back(role);
    }
  }

  /// The only lists are those of labels.
  void define(const std::string& name, const Datum& value) {
    const Datum::List labels = items_of(value["immediate"]["list"]["values"]);
    const Datum& first = labels.empty() ? value : labels[0];
    if (integer_or_zero(first["type"]["tensor"]["type"]) == kText) {
      texts_[name] = first["immediate"]["tensor"]["texts"].at("texts").at(0);
    } else if (labels.empty()) {
      net_.weights.insert_or_assign(name, tensor_of(value));
    } else {
      Ints numbers;
      for (const Datum& label : labels) numbers.push_back(tensor_of(label).reshaped({}).integer_at(0));
      net_.weights.insert_or_assign(name, Tensor::of_integers(kInt64, {std::ssize(numbers)}, numbers));
    }
  }

  Tensor tensor_of(const Datum& value) {
    const Datum& type = value["type"].at("tensor");
    const auto [dtype, bits] = numbered_type(integer_or_zero(type["type"]));
    Ints shape;
    for (const Datum& dimension : items_of(type["dimensions"]))
      shape.push_back(integer_or_zero(dimension["constant"]["count"]));
    const Datum& elements = value["immediate"]["tensor"];
    if (!elements["floats"].is_null()) return floats_of(elements["floats"]["floats"]).reshaped(shape);
    const Datum& raw = elements[elements["doubles"].is_null() ? "bytes" : "doubles"]["bytes"];
    if (value["blob"].is_null() && raw.is_null()) {
      const Ints numbers = elements.fields().empty() ? Ints() : integers_of(elements.fields()[0].second["numbers"]);
      return Tensor::of_integers(dtype, {std::ssize(numbers)}, numbers).reshaped(shape);
    }
    const Tensor bytes = raw.is_null() ? blob_of(value["blob"]) : raw.tensor();
    if (bits == 0) return bytes.viewed_as(dtype).reshaped(shape);
    return unpacked(bytes.bytes(), bits, product(to_shape(shape)).value(), BitOrder::kLowFirst, dtype == kInt8)
        .reshaped(shape);
  }

  /// At the offset are a mark, a type, the length of the bytes and their place.
  Tensor blob_of(const Datum& blob) {
    constexpr std::uint32_t kMark = 0xDEADBEEF;
    const std::string& path = blob.at("file").text();
    const std::string location = path.substr(path.find('/') + 1);  // after "@model_path/"
    if (!files_.has(location))
      fail("its weights are missing: they are in ", quote(location), " beside the model in its .mlpackage");
    const std::shared_ptr<const MappedFile> file = files_.open(location);
    ByteCursor header(file);
    header.take(integer_or_zero(blob["offset"]));
    if (header.number<std::uint32_t>() != kMark) fail(quote(location), " does not have its weights");
    header.take(4);
    const auto length = header.number<std::int64_t>();
    ByteCursor content(file);
    content.take(header.number<std::uint64_t>());
    return content.tensor(kUint8, {length});
  }

  Network& net_;
  SideFiles files_;
  std::map<std::string, Datum> texts_;
};

OperationRows port_operations() {
  return {{"input", [](Operation& call) { return enter(call); }},
          {"output", [](Operation& call) { return leave(call); }}};
}

}  // namespace

void add_program(Network& net, const Datum& program, const Datum& description, SideFiles files) {
  const Datum& main = entry(program.at("functions"), "name", "main");
  for (const Datum& feature : items_of(description["inputs"]))
    net.layers.push_back(port_layer("input", feature, {{"keeps_integers", true}}));
  ProgramReader reader(net, std::move(files));
  for (const Datum& operation : items_of(entry(main.at("blocks"), "key", main.at("opset").text())["operations"]))
    reader.add(operation);
  for (const Datum& feature : items_of(description["outputs"])) net.layers.push_back(port_layer("output", feature));
}

Dialect program_dialect() {
  static const ConverterTable<Converter<Operation>> kTable{port_operations, layer_operations, elementwise_operations,
                                                           tensor_operations};
  return dialect_of<Operation>("operation", [](const std::string& type) { return kTable.find(type); });
}

Values Operation::operands(std::string_view role) {
  Values values;
  for (std::size_t i = 0; i < layer().roles.size(); ++i) {
    if (layer().roles[i] == role) values.push_back(ops::cast(input(i), compute_type(input(i).dtype())));
  }
  return values;
}

Value Operation::optional_operand(std::string_view role) {
  const Values values = operands(role);
  return values.empty() ? Value() : values[0];
}

Value Operation::operand(std::string_view role) {
  const Value value = optional_operand(role);
  if (!value) fail("its input ", quote(role), " is missing");
  return value;
}

Ints Operation::known_integers(std::string_view role) {
  return optional_operand(role) ? static_integers(operand(role), role) : Ints();
}

std::int64_t Operation::known_integer(std::string_view role, std::optional<std::int64_t> fallback) {
  return fallback && !optional_operand(role) ? *fallback : static_integer(operand(role), role);
}

double Operation::known_real(std::string_view role, std::optional<double> fallback) {
  if (fallback && !optional_operand(role)) return *fallback;
  const std::optional<std::vector<double>> known = evaluator().known_reals(ops::reshape(operand(role), {}));
  if (!known) draft().demand(operand(role), cat("its ", role));
  return known->front();
}

}  // namespace kiln::coreml
