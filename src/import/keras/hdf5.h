// HDF5 files, in which Keras keeps weights. The library reads them in another process: see src/hdf5/main.cpp.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "import/datum.h"
#include "import/model_file.h"

namespace kiln::keras {

/// Paths have no slash in front, so that of the root is empty.
class Hdf5 {
 public:
  /// Whether `bytes` begin as such a file does.
  static bool is_file(std::span<const std::byte> bytes);

  /// If `file` is a range of `container`, and that has a path, it is not copied.
  Hdf5(const ModelFile& file, const ModelFile& container);

  /// Of all groups and datasets.
  std::vector<std::string> paths() const;
  bool has(const std::string& path) const { return objects_.contains(path); }
  /// An attribute that holds one text or several. It is empty if there is none.
  std::vector<std::string> texts(const std::string& path, const std::string& attribute) const;
  /// A range of the file, unless it is compressed or chunked.
  Tensor dataset(const std::string& path) const;

 private:
  const Datum& object(const std::string& path) const;

  ModelFile file_;
  ModelFile unpacked_;
  std::map<std::string, Datum> objects_;
};

}  // namespace kiln::keras
