// The files that a model keeps its weights in.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "support/mapped_file.h"

namespace kiln::onnx {

/// A model chooses the names of these files, so it is allowed none outside its own folder.
class ExternalData {
 public:
  /// `weights` is a folder to look in instead of the model's, or the model's one data file.
  ExternalData(std::optional<std::string> model_path, std::optional<std::string> weights)
      : model_path_(std::move(model_path)), weights_(std::move(weights)) {}

  /// Maps each file once.
  std::shared_ptr<const MappedFile> open(const std::string& location);
  /// The file that `open` would map.
  std::string resolve(const std::string& location) const;

 private:
  std::optional<std::string> model_path_;
  std::optional<std::string> weights_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace kiln::onnx
