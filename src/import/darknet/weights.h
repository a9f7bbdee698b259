// A .weights file: a header, and then the floats of each section in turn.
#pragma once

#include <map>
#include <optional>
#include <string>

#include "import/byte_cursor.h"

namespace kiln::darknet {

class Weights {
 public:
  /// `file` is null if there is none.
  Weights(const std::shared_ptr<const MappedFile>& file, const std::string& path);

  /// Files from before there was a version have the matrices of connected layers the other way round.
  bool are_transposed() const { return are_transposed_; }

  /// The next `count` floats, or what `section` took for `role` before.
  Tensor take(const std::string& section, const std::string& role, std::int64_t count);
  /// Fails if any are left.
  void finish() const;

 private:
  std::optional<ByteCursor> cursor_;
  std::map<std::pair<std::string, std::string>, Tensor> taken_;
  std::string last_section_;
  std::string name_;
  bool are_transposed_ = false;
};

}  // namespace kiln::darknet
