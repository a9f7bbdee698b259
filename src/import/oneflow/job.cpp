// A model.pb.
#include <algorithm>

#include "import/oneflow/operations.h"
#include "import/protobuf_wire.h"
#include "oneflow/job.proto.h"

namespace kiln::oneflow {
namespace {

using namespace network;

/// Operands and results go by keyword. Those that are not here follow, and then one that is added to the result.
constexpr std::string_view kOrder[] = {"condition", "in",  "input",  "x",    "a",           "y",
                                       "b",         "out", "weight", "bias", "moving_mean", "moving_variance",
                                       "gamma",     "beta"};

Names in_order(const Datum& groups) {
  Datum::List sorted = items_of(groups);
  std::ranges::sort(sorted, {}, [](const Datum& group) { return std::ranges::find(kOrder, group.at("key").text()); });
  Names names;
  for (const Datum& group : sorted) {
    if (group.at("key").text() == "_add_to_output") unsupported("a job that was already optimised is not supported");
    std::ranges::copy(names_of(group["value"]["items"]), std::back_inserter(names));
  }
  return names;
}

Datum::Fields type_of(const Datum& typed) {
  return {{"shape", items_of(typed["shape"]["items"])}, {"data_type", typed["data_type"]}};
}

Layer layer_of(const Datum& operation) {
  const std::string& name = operation.at("name").text();
  if (!operation["input"].is_null()) return {name, "input", {}, {name + "/out"}, type_of(operation["input"]["type"])};
  if (!operation["variable"].is_null()) return {name, "variable", {}, {name + "/out"}, type_of(operation["variable"])};
  if (!operation["output"].is_null()) return {name, "output", {operation["output"].at("source").text()}};
  const Datum& user = operation["user"];
  if (user.is_null()) return {name, "system operation", {}, {name + "/out"}};
  Layer layer{name, user.at("type").text(), in_order(user["inputs"]), in_order(user["outputs"])};
  for (const Datum& attribute : items_of(user["attributes"])) {
    for (const auto& [kind, value] : attribute.at("value").fields())
      layer.attributes.emplace_back(attribute.at("key").text(),
                                    value.is(Datum::Kind::kFields) ? items_of(value["items"]) : value);
  }
  return layer;
}

}  // namespace

/// The first field of the first field is an operation, whose kind is a field above 100.
bool is_job(std::span<const std::byte> bytes) {
  for (int depth = 0; depth < 2; ++depth) {
    const std::vector<WireField> fields = wire_fields(bytes);
    if (fields.empty() || fields[0].number != 1) return false;
    bytes = fields[0].bytes;
  }
  const std::vector<WireField> fields = wire_fields(bytes);
  return !fields.empty() && fields[0].number == 1 && std::set{122, 137, 199}.contains(fields.back().number);
}

Operations read_job(const ModelFile& file) {
  static const Schema kSchema(kJobProto);
  Operations operations;
  for (const Datum& operation : items_of(kSchema.read("Job", file.bytes, file.owner)["net"]["operations"]))
    operations.push_back(layer_of(operation));
  return operations;
}

}  // namespace kiln::oneflow
