// The files beside a model that it keeps its weights in.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "import/model_file.h"
#include "import/options.h"
#include "support/mapped_file.h"

namespace kiln {

/// A model may choose the names of these files, so it is allowed none outside its own folder. `ReadOptions::weights` is
/// a folder to look in instead of the model's, or the model's one side file.
class SideFiles {
 public:
  SideFiles(const ModelFile& model, const ReadOptions& options)
      : model_path_(model.path), weights_(options.weights), before_opening_(options.before_opening) {}

  /// Whether there is a file for `open` to try.
  bool has(const std::string& location) const;
  /// For a format whose one file of weights may have any name: the file that the user gave, the one with the model's
  /// name and `suffix`, or else the only one that has that suffix and starts with `prefix`. Fails if there are several.
  std::optional<std::string> weights_like(std::string_view suffix, std::string_view prefix = "") const;
  /// Maps each file once. `location` is relative to the folder.
  std::shared_ptr<const MappedFile> open(const std::string& location);
  /// The file that `open` would map.
  std::string resolve(const std::string& location) const;

 private:
  std::string folder() const;

  std::optional<std::string> model_path_;
  std::optional<std::string> weights_;
  std::function<void(const std::string&)> before_opening_;
  std::map<std::string, std::shared_ptr<const MappedFile>> files_;
};

}  // namespace kiln
