// Writing files so that nobody ever sees one half-written.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string>

namespace kiln {

/// A file that is open for writing, and is closed with this object.
class OutputFile {
 public:
  /// Takes over `descriptor`, the result of a call that opens a file, and fails with `errno` if that is negative.
  /// `name` is for messages.
  OutputFile(int descriptor, const std::string& name);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  /// A file that lives in memory, until its last descriptor and mapping are gone.
  static OutputFile in_memory(const std::string& name);

  int descriptor() const { return descriptor_; }
  void write(std::int64_t offset, std::span<const std::byte> bytes) const;
  /// Waits until it is on the disk.
  void sync() const;

 private:
  int descriptor_;
  std::string name_;
};

/// Has `fill` write a new file, which then takes the place of `path`. If anything fails, `path` is left as it was.
void write_atomically(const std::string& path, const std::function<void(const OutputFile&)>& fill);
void write_atomically(const std::string& path, std::span<const std::byte> bytes);

}  // namespace kiln
