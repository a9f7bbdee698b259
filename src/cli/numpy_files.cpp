#include "cli/numpy_files.h"

#include <zip.h>

#include <array>
#include <deque>
#include <memory>

#include "support/atomic_file.h"
#include "support/error.h"
#include "support/git_lfs.h"
#include "support/mapped_file.h"

namespace kiln::cli {
namespace {

constexpr std::string_view kSuffix = ".npy";

using Source = std::unique_ptr<zip_source_t, decltype(&zip_source_free)>;
using Archive = std::unique_ptr<zip_t, decltype(&zip_discard)>;

/// A file in memory for libzip. It does not copy `bytes`.
Source source_of(std::span<const std::byte> bytes) {
  Source source(zip_source_buffer_create(bytes.data(), bytes.size(), 0, nullptr), zip_source_free);
  if (!source) throw std::bad_alloc();
  return source;
}

Archive open_archive(const Source& source, int flags) {
  Archive archive(zip_open_from_source(source.get(), flags, nullptr), zip_discard);
  if (!archive) fail("it is truncated, or not in NumPy's .npz format");
  zip_source_keep(source.get());  // the archive has taken a reference
  return archive;
}

/// All that `read(buffer, size)` gives. The sizes that an archive declares are not to be trusted with an allocation.
std::vector<std::byte> read_all(const auto& read, zip_error_t* error) {
  std::vector<std::byte> bytes;
  std::array<std::byte, 1 << 16> piece{};
  while (const zip_int64_t count = read(piece.data(), piece.size())) {
    if (count < 0) fail(zip_error_strerror(error));
    bytes.insert(bytes.end(), piece.begin(), piece.begin() + count);
  }
  return bytes;
}

std::pair<std::string, Array> read_entry(zip_t* archive, zip_int64_t index) {
  const char* entry_name = zip_get_name(archive, index, 0);
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> entry(zip_fopen_index(archive, index, 0), zip_fclose);
  if (entry_name == nullptr || !entry) fail(zip_strerror(archive));
  std::string name = entry_name;
  if (name.ends_with(kSuffix)) name.resize(name.size() - kSuffix.size());
  try {
    const auto read = [&](void* piece, std::size_t size) { return zip_fread(entry.get(), piece, size); };
    return {name, decode_npy(read_all(read, zip_file_get_error(entry.get())))};
  } catch (const Error& error) {
    throw error.within(cat("entry ", quote(name)));
  }
}

NamedArrays decode_npz(std::span<const std::byte> file) {
  if (file.empty()) fail("it is empty");
  const Archive archive = open_archive(source_of(file), ZIP_RDONLY);
  NamedArrays arrays(zip_get_num_entries(archive.get(), 0));
  for (std::size_t index = 0; index < arrays.size(); ++index) arrays[index] = read_entry(archive.get(), index);
  return arrays;
}

std::vector<std::byte> encode_npz(const std::vector<std::pair<std::string, abi::Tensor>>& tensors) {
  const Source file = source_of({});
  Archive archive = open_archive(file, ZIP_TRUNCATE);
  std::deque<std::vector<std::byte>> entries;  // libzip reads them as it closes
  for (const auto& [name, tensor] : tensors) {
    const Source entry = source_of(entries.emplace_back(encode_npy(tensor)));
    const zip_int64_t index = zip_file_add(archive.get(), cat(name, kSuffix).c_str(), entry.get(), ZIP_FL_ENC_UTF_8);
    if (index < 0) fail("cannot save output ", quote(name), ": ", zip_strerror(archive.get()));
    zip_source_keep(entry.get());
    zip_set_file_compression(archive.get(), index, ZIP_CM_STORE, 0);
  }
  zip_t* closing = archive.release();
  if (zip_close(closing) != 0) {
    archive.reset(closing);
    fail("cannot save the outputs: ", zip_strerror(closing));
  }
  zip_source_open(file.get());
  const auto read = [&](void* piece, std::size_t size) { return zip_source_read(file.get(), piece, size); };
  return read_all(read, zip_source_error(file.get()));
}

auto read_file(const std::string& path, const auto& decode) {
  const MappedFile file(path);
  try {
    refuse_lfs_pointer(file.bytes());
    return decode(file.bytes());
  } catch (const Error& error) {
    throw error.within(cat("cannot read ", quote(path)));
  }
}

}  // namespace

Array read_npy(const std::string& path) { return read_file(path, decode_npy); }

NamedArrays read_npz(const std::string& path) { return read_file(path, decode_npz); }

void write_npy(const std::string& path, const abi::Tensor& tensor) { write_atomically(path, encode_npy(tensor)); }

void write_npz(const std::string& path, const std::vector<std::pair<std::string, abi::Tensor>>& tensors) {
  write_atomically(path, encode_npz(tensors));
}

}  // namespace kiln::cli
