#include "import/onnx/manifest.h"

#include <set>

#include "import/onnx/onnx.h"
#include "import/onnx/types.h"
#include "import/side_files.h"
#include "onnx/schema.pb.h"
#include "support/error.h"
#include "support/git_lfs.h"

namespace kiln::onnx {
namespace {

using Locations = std::set<std::string>;

void find_locations(const proto::Graph& graph, Locations& locations);

void find_locations(const proto::Tensor& tensor, Locations& locations) {
  for (const auto& property : tensor.external_properties()) {
    if (tensor.is_external() && property.key() == "location") locations.insert(property.value());
  }
}

void find_locations(const proto::Attribute& attribute, Locations& locations) {
  if (attribute.has_tensor()) find_locations(attribute.tensor(), locations);
  if (attribute.has_graph()) find_locations(attribute.graph(), locations);
}

void find_locations(const proto::Node& node, Locations& locations) {
  for (const proto::Attribute& attribute : node.attributes()) find_locations(attribute, locations);
}

void find_locations(const proto::Graph& graph, Locations& locations) {
  for (const proto::Tensor& weight : graph.weights()) find_locations(weight, locations);
  for (const proto::Node& node : graph.nodes()) find_locations(node, locations);
}

std::vector<std::string> data_files(const proto::Model& model, const SideFiles& external) {
  Locations locations;
  find_locations(model.graph(), locations);
  for (const proto::Function& function : model.functions()) {
    for (const proto::Node& node : function.nodes()) find_locations(node, locations);
    for (const proto::Attribute& attribute : function.defaults()) find_locations(attribute, locations);
  }
  std::vector<std::string> paths;
  for (const std::string& location : locations) paths.push_back(external.resolve(location));
  return paths;
}

DeclaredInput declared(std::string_view role, const proto::Declaration& declaration) try {
  return read_type(declaration.name(), declaration.type());
} catch (const Error& error) {
  throw error.within(cat(role, " ", quote(declaration.name())));
}

/// An output's type can be left out, or left empty.
bool is_typed(const proto::Type& type) {
  if (type.has_maybe()) return is_typed(type.maybe().content());
  return type.has_sequence() ? is_typed(type.sequence().content()) : type.tensor().element_type() != 0;
}

}  // namespace

Manifest read_manifest(const ModelFile& file, const std::optional<std::string>& weights) {
  refuse_lfs_pointer(file.bytes);
  if (!is_model(file.bytes))
    fail("it is not an ONNX model\n  kiln.compile reads the other formats, and kiln.load an artifact");
  const proto::Model model = parse_model(file.bytes);
  const proto::Graph& graph = model.graph();

  Manifest manifest{.data_files = data_files(model, SideFiles(file, {.weights = weights})),
                    .format_version = model.format_version(),
                    .version = model.version(),
                    .producer = model.producer(),
                    .domain = model.domain(),
                    .description = model.description(),
                    .graph_name = graph.name(),
                    .graph_description = graph.description()};
  for (const auto& property : model.properties()) manifest.properties[property.key()] = property.value();

  std::set<std::string_view> weight_names;
  for (const proto::Tensor& weight : graph.weights()) weight_names.insert(weight.name());
  for (const proto::Declaration& input : graph.inputs()) {
    (weight_names.contains(input.name()) ? manifest.overridable : manifest.inputs).push_back(declared("input", input));
  }
  for (const proto::Declaration& output : graph.outputs()) {
    manifest.output_names.push_back(output.name());
    if (is_typed(output.type())) manifest.outputs.push_back(declared("output", output));
  }
  return manifest;
}

}  // namespace kiln::onnx
