// What an ONNX file says about itself, which can be read without importing a node.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "import/inputs.h"
#include "import/model_file.h"

namespace kiln::onnx {

struct Manifest {
  std::vector<DeclaredInput> inputs;
  /// Initializers that are listed as inputs too.
  std::vector<DeclaredInput> overridable;
  std::vector<std::string> output_names;
  /// Those that have a declared type.
  std::vector<DeclaredInput> outputs;
  /// The real paths of the external data.
  std::vector<std::string> data_files;

  std::int64_t format_version;
  std::int64_t version;
  std::string producer;
  std::string domain;
  std::string description;
  std::string graph_name;
  std::string graph_description;
  std::map<std::string, std::string> properties;
};

/// `weights` is as in `ReadOptions`.
Manifest read_manifest(const ModelFile& file, const std::optional<std::string>& weights);

}  // namespace kiln::onnx
