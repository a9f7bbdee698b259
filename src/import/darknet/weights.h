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
  explicit Weights(const std::shared_ptr<const MappedFile>& file);

  /// The next `count` floats, or what `section` took for `role` before.
  Tensor take(const std::string& section, const std::string& role, std::int64_t count);
  /// Fails if any are left.
  void finish() const;

 private:
  std::optional<ByteCursor> cursor_;
  std::map<std::pair<std::string, std::string>, Tensor> taken_;
  std::string last_section_;
};

}  // namespace kiln::darknet
