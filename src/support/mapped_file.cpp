#include "support/mapped_file.h"

#include <fcntl.h>
#include <linux/mman.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

#include "support/error.h"
#include "support/pages.h"

namespace kiln {
namespace {

/// Free addresses that start on a huge page. It is only a hint, so it does no harm if another thread takes them.
void* aligned_room(std::size_t bytes) {
  void* room = mmap(nullptr, bytes + kHugePage, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (room == MAP_FAILED) return nullptr;
  munmap(room, bytes + kHugePage);
  return static_cast<std::byte*>(room) + -reinterpret_cast<std::uintptr_t>(room) % kHugePage;
}

std::span<const std::byte> map_whole(int descriptor, const std::string& name) {
  struct stat status{};
  if (fstat(descriptor, &status) != 0) fail("cannot read ", quote(name), ": ", std::strerror(errno));
  if (S_ISDIR(status.st_mode)) fail("cannot read ", quote(name), ": it is a folder, not a file");
  if (!S_ISREG(status.st_mode)) fail("cannot read ", quote(name), ": it is not a regular file");
  if (status.st_size == 0) return {};
  void* address = mmap(aligned_room(status.st_size), status.st_size, PROT_READ, MAP_PRIVATE, descriptor, 0);
  if (address == MAP_FAILED) fail("cannot map ", quote(name), ": ", std::strerror(errno));
  return {static_cast<const std::byte*>(address), static_cast<std::size_t>(status.st_size)};
}

}  // namespace

MappedFile::MappedFile(const std::string& path) {
  // Without O_NONBLOCK, opening a named pipe would wait for a writer.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) fail("cannot open ", quote(path), ": ", std::strerror(errno));
  try {
    bytes_ = map_whole(descriptor, path);
  } catch (...) {
    close(descriptor);
    throw;
  }
  close(descriptor);
}

MappedFile::MappedFile(int descriptor, const std::string& name) : bytes_(map_whole(descriptor, name)) {}

void MappedFile::prefer_huge_pages() const {
  madvise(const_cast<std::byte*>(bytes_.data()), bytes_.size(), MADV_HUGEPAGE);
}

void MappedFile::move_to_huge_pages() const {
  madvise(const_cast<std::byte*>(bytes_.data()), bytes_.size(), MADV_COLLAPSE);
}

MappedFile::~MappedFile() {
  if (!bytes_.empty()) munmap(const_cast<std::byte*>(bytes_.data()), bytes_.size());
}

}  // namespace kiln
