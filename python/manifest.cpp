#include "manifest.h"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>

#include "import/onnx/manifest.h"
#include "support/error.h"
#include "support/mapped_file.h"
#include "text.h"

namespace kiln::python {
namespace {

namespace nb = nanobind;
using Path = std::filesystem::path;

nb::object shape_of(const DeclaredInput& declared) {
  if (!declared.shape) return nb::none();
  nb::list shape;
  for (const ReadOptions::Extent& extent : *declared.shape) {
    const auto* symbol = std::get_if<std::string>(&extent);
    shape.append(symbol != nullptr ? nb::object(decode(*symbol)) : nb::int_(std::get<std::int64_t>(extent)));
  }
  return nb::tuple(shape);
}

nb::list to_list(const std::vector<DeclaredInput>& declarations) {
  nb::list list;
  for (const DeclaredInput& each : declarations) {
    list.append(nb::make_tuple(decode(each.name), decode(to_string(each.dtype)), shape_of(each), each.is_sequence,
                               each.is_optional));
  }
  return list;
}

nb::dict to_dict(const onnx::Manifest& manifest) {
  nb::list output_names;
  nb::list data_files;
  nb::dict properties;
  for (const std::string& name : manifest.output_names) output_names.append(decode(name));
  for (const std::string& path : manifest.data_files) data_files.append(Path(path));
  for (const auto& [key, value] : manifest.properties) properties[decode(key)] = decode(value);

  nb::dict fields;
  fields["inputs"] = to_list(manifest.inputs);
  fields["overridable"] = to_list(manifest.overridable);
  fields["output_names"] = output_names;
  fields["outputs"] = to_list(manifest.outputs);
  fields["data_files"] = data_files;
  fields["format_version"] = manifest.format_version;
  fields["version"] = manifest.version;
  fields["producer"] = decode(manifest.producer);
  fields["domain"] = decode(manifest.domain);
  fields["description"] = decode(manifest.description);
  fields["graph_name"] = decode(manifest.graph_name);
  fields["graph_description"] = decode(manifest.graph_description);
  fields["properties"] = properties;
  return fields;
}

nb::dict read_fields(const ModelFile& file, const std::optional<Path>& weights) try {
  return to_dict(onnx::read_manifest(file, weights ? std::optional(weights->string()) : std::nullopt));
} catch (const Error& error) {
  throw error.within(file.path ? cat("cannot read ", quote(*file.path)) : "cannot read the model");
}

nb::dict manifest_of_file(const Path& path, const std::optional<Path>& weights) {
  const MappedFile file(path.string());
  return read_fields({.bytes = file.bytes(), .path = path.string()}, weights);
}

nb::dict manifest_of_bytes(const nb::bytes& model, const std::optional<Path>& weights) {
  return read_fields({.bytes = {static_cast<const std::byte*>(model.data()), model.size()}}, weights);
}

}  // namespace

void bind_manifest(nb::module_& module) {
  module.def("manifest_of_file", manifest_of_file, nb::arg("path"), nb::arg("weights").none());
  module.def("manifest_of_bytes", manifest_of_bytes, nb::arg("model"), nb::arg("weights").none());
}

}  // namespace kiln::python
