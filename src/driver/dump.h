// The files that `--dump` writes.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kiln {

/// A folder of files whose names start with their number, so that they sort in the order of the pipeline.
class Dump {
 public:
  /// Makes the folder, if one is asked for.
  explicit Dump(std::optional<std::string> folder);

  /// The files in `folder` that are named as a dump's are, and so may be replaced by one.
  static std::vector<std::string> files_in(const std::string& folder);

  explicit operator bool() const { return folder_.has_value(); }
  void write(std::string_view stage, std::string_view extension, const std::string& text);

 private:
  std::optional<std::string> folder_;
  int count_ = 0;
};

}  // namespace kiln
