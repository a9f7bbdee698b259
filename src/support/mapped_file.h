// Files that are mapped instead of read.
#pragma once

#include <cstddef>
#include <span>
#include <string>

namespace kiln {

/// A whole file, mapped read-only for as long as this object lives.
class MappedFile {
 public:
  /// Fails, naming the path and the cause, if it is missing, unreadable or not a regular file.
  explicit MappedFile(const std::string& path);
  /// Maps what `descriptor` refers to; the caller may close it afterwards. `name` is for messages.
  MappedFile(int descriptor, const std::string& name);
  MappedFile(const MappedFile&) = delete;
  MappedFile& operator=(const MappedFile&) = delete;
  ~MappedFile();

  std::span<const std::byte> bytes() const { return bytes_; }

  /// Asks the kernel, which may refuse, to use huge pages for what it reads from now on.
  void prefer_huge_pages() const;
  /// The same for a file in memory, whose pages have to be copied.
  void move_to_huge_pages() const;

 private:
  std::span<const std::byte> bytes_;
};

}  // namespace kiln
