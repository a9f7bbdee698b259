// Makes a network of the operations of a job, and of its variables, which each have a folder.
#include "import/oneflow/oneflow.h"

#include <algorithm>
#include <charconv>

#include "import/byte_cursor.h"
#include "import/json.h"
#include "import/oneflow/operations.h"
#include "import/side_files.h"

namespace kiln::oneflow {
namespace {

using namespace network;

/// Where an operation was placed, and what only training reads.
const std::set<std::string_view> kIgnored{"device_name", "device_tag",   "hierarchy",    "scope_symbol_id",
                                          "op_name",     "op_type_name", "output_lbns",  "nd_sbp",
                                          "pin_memory",  "momentum",     "max_dim_size", "tuning_cache"};

Tensor read_variable(SideFiles& files, const std::string& name, const Datum& type) try {
  if (!files.has(name + "/out")) fail("it is missing: its folder must be beside the model");
  ByteCursor cursor(files.open(name + "/out"));
  Tensor tensor = cursor.tensor(numbered_type(type.at("data_type").integer()), integers_of(type["shape"]));
  if (cursor.bytes_left() > 0)
    fail("its file is ", cursor.bytes_left(), " bytes too long for the shape ", tensor.shape());
  return tensor;
} catch (const Error& error) {
  throw error.within(cat("the variable ", quote(name)));
}

/// Ports end in their numbers, and a file may have them in any order.
int number_of(const Network::Output& output) {
  const std::string digits = output.name.substr(output.name.rfind('_') + 1);
  int number = 0;
  std::from_chars(digits.data(), digits.data() + digits.size(), number);
  return number;
}

/// The first result of each operation comes to have its name.
Network network_of(Operations operations, SideFiles files) {
  std::map<std::string, std::string> names;
  for (const Layer& layer : operations) {
    if (!layer.outputs.empty()) names[layer.outputs[0]] = layer.name;
  }
  Network net;
  for (Layer& layer : operations) {
    for (Names* side : {&layer.inputs, &layer.outputs}) {
      for (std::string& name : *side) name = names.contains(name) ? names.at(name) : name;
    }
    std::erase_if(layer.attributes, [](const auto& attribute) { return kIgnored.contains(attribute.first); });
    const Datum type = layer.attributes;
    if (layer.type == "input") {
      net.inputs.push_back(
          declared(layer.name, numbered_type(type.at("data_type").integer()), integers_of(type["shape"])));
    } else if (layer.type == "variable") {
      net.weights.emplace(layer.name, read_variable(files, layer.name, type));
    } else if (layer.type == "output" && !layer.inputs.empty()) {
      net.outputs.push_back({layer.name, layer.inputs[0]});
    } else {
      net.layers.push_back(std::move(layer));
    }
  }
  std::ranges::sort(net.outputs, {}, number_of);
  return net;
}

/// Convolutions, pools and pads end in their rank.
const Row* find_operator(const std::string& type) {
  static const ConverterTable<Row> kTable{layer_operators, elementwise_operators, tensor_operators};
  std::string_view name = type;
  if (name.ends_with("1d") || name.ends_with("2d") || name.ends_with("3d")) name.remove_suffix(2);
  return kTable.find(name.substr(0, name.size() - name.ends_with('_')));
}

}  // namespace

bool is_model(std::span<const std::byte> bytes) { return is_job(bytes) || is_mlir(text_of(bytes)); }

Graph read(const ModelFile& file, const ReadOptions& options) {
  const Network net = network_of(is_job(file.bytes) ? read_job(file) : read_mlir(text_of(file.bytes)), {file, options});
  return translate(net, options, dialect_of<Call>("operation", find_operator));
}

DType numbered_type(std::int64_t number) {
  using enum DType;
  const std::map<std::int64_t, DType> types{{2, kFloat32}, {3, kFloat64}, {4, kInt8},    {5, kInt32},
                                            {6, kInt64},   {7, kUint8},   {9, kFloat16}, {12, kBool}};
  if (!types.contains(number)) unsupported("the element type ", number, " is not supported");
  return types.at(number);
}

}  // namespace kiln::oneflow
