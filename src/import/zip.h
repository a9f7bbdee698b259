// Zip archives, in which PyTorch and Keras keep a model's files.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "import/model_file.h"

namespace kiln {

class Zip {
 public:
  /// Whether `bytes` begin as an archive does.
  static bool is_archive(std::span<const std::byte> bytes);

  explicit Zip(const ModelFile& file);

  /// Of the members, in the archive's order.
  const std::vector<std::string>& names() const { return names_; }
  bool has(const std::string& name) const;
  /// A member that is not compressed is a range of the archive, and is not read. The result has no path.
  ModelFile member(const std::string& name) const;

 private:
  struct Reader;
  std::shared_ptr<Reader> reader_;
  std::vector<std::string> names_;
};

}  // namespace kiln
