#include "support/atomic_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "support/error.h"

namespace kiln {
namespace {

[[noreturn]] void cannot_write(const std::string& name) {
  const char* cause = std::strerror(errno);
  fail("cannot write ", quote(name), ": ", cause);
}

/// The file that writing to `path` replaces. A rename would replace a link or a device itself, where a write goes
/// through it, so links are followed and all but regular files refused.
std::string destination_of(const std::string& path) {
  struct stat status{};
  if (stat(path.c_str(), &status) != 0) return path;
  if (!S_ISREG(status.st_mode)) fail("cannot write ", quote(path), ": it exists and is not a regular file");
  std::array<char, PATH_MAX> resolved{};
  if (realpath(path.c_str(), resolved.data()) == nullptr) cannot_write(path);
  return resolved.data();
}

/// A fresh name in the folder of `path`, since a rename cannot cross file systems.
std::string temporary_beside(const std::string& path) {
  std::uint64_t random = 0;
  if (getentropy(&random, sizeof random) != 0) cannot_write(path);
  return cat(path.substr(0, path.rfind('/') + 1), ".kiln-", random, ".partial");
}

}  // namespace

OutputFile::OutputFile(int descriptor, const std::string& name) : descriptor_(descriptor) {
  if (descriptor < 0) cannot_write(name);
  name_ = name;
}

OutputFile::~OutputFile() { close(descriptor_); }

OutputFile OutputFile::in_memory(const std::string& name) { return {memfd_create("kiln", MFD_CLOEXEC), name}; }

void OutputFile::write(std::int64_t offset, std::span<const std::byte> bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = TEMP_FAILURE_RETRY(pwrite(descriptor_, bytes.data(), bytes.size(), offset));
    if (written < 0) cannot_write(name_);
    offset += written;
    bytes = bytes.subspan(written);
  }
}

void OutputFile::sync() const {
  if (fsync(descriptor_) != 0) cannot_write(name_);
}

void write_atomically(const std::string& path, const std::function<void(const OutputFile&)>& fill) {
  const std::string destination = destination_of(path);
  const std::string temporary = temporary_beside(destination);
  const OutputFile file(open(temporary.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666), path);
  try {
    fill(file);
    file.sync();
    if (std::rename(temporary.c_str(), destination.c_str()) != 0) cannot_write(path);
  } catch (...) {
    unlink(temporary.c_str());
    throw;
  }
}

void write_atomically(const std::string& path, std::span<const std::byte> bytes) {
  write_atomically(path, [&](const OutputFile& file) { file.write(0, bytes); });
}

}  // namespace kiln
