#include "import/zip.h"

#include <zip.h>

#include <algorithm>
#include <cstring>

#include "support/error.h"

namespace kiln {

/// libzip does not say where a member's data lies. So it reads through this, which sees where it looks.
struct Zip::Reader {
  ModelFile file;
  zip_uint64_t position = 0;
  zip_uint64_t last_read = 0;
  zip_error_t error{};
  std::unique_ptr<zip_t, decltype(&zip_discard)> archive{nullptr, zip_discard};

  zip_int64_t serve(void* data, zip_uint64_t length, zip_source_cmd_t command) {
    switch (command) {
      case ZIP_SOURCE_SUPPORTS: return ZIP_SOURCE_SUPPORTS_SEEKABLE;
      case ZIP_SOURCE_ERROR: return zip_error_to_data(&error, data, length);
      case ZIP_SOURCE_TELL: return position;
      case ZIP_SOURCE_STAT:
        static_cast<zip_stat_t*>(data)->size = file.bytes.size();
        static_cast<zip_stat_t*>(data)->valid |= ZIP_STAT_SIZE;
        return sizeof(zip_stat_t);
      case ZIP_SOURCE_SEEK: {
        const zip_int64_t target = zip_source_seek_compute_offset(position, file.bytes.size(), data, length, &error);
        if (target < 0) return -1;
        position = target;
        return 0;
      }
      case ZIP_SOURCE_READ:
        length = std::min(length, file.bytes.size() - position);
        std::memcpy(data, file.bytes.data() + position, length);
        last_read = position;
        position += length;
        return length;
      default: return 0;
    }
  }
};

bool Zip::is_archive(std::span<const std::byte> bytes) {
  return bytes.size() >= 4 && std::memcmp(bytes.data(), "PK\3\4", 4) == 0;
}

Zip::Zip(const ModelFile& file) : reader_(std::make_shared<Reader>()) {
  reader_->file = file;
  const auto serve = [](void* reader, void* data, zip_uint64_t length, zip_source_cmd_t command) {
    return static_cast<Reader*>(reader)->serve(data, length, command);
  };
  zip_error_t error{};
  zip_source_t* source = zip_source_function_create(serve, reader_.get(), &error);
  reader_->archive.reset(zip_open_from_source(source, ZIP_RDONLY, &error));
  if (!reader_->archive) {
    zip_source_free(source);
    fail("the zip archive is truncated or damaged");
  }
  for (zip_int64_t i = 0; i < zip_get_num_entries(reader_->archive.get(), 0); ++i) {
    names_.emplace_back(zip_get_name(reader_->archive.get(), i, ZIP_FL_ENC_RAW));
  }
}

bool Zip::has(const std::string& name) const { return std::ranges::count(names_, name) > 0; }

ModelFile Zip::member(const std::string& name) const {
  const auto damaged = [&](const char* why) { fail("cannot read ", quote(name), " in the archive: ", why); };
  zip_t* archive = reader_->archive.get();
  const zip_uint64_t index = std::ranges::find(names_, name) - names_.begin();
  if (index == names_.size()) fail("the archive has no ", quote(name));
  zip_stat_t status;
  const std::unique_ptr<zip_file_t, decltype(&zip_fclose)> member(zip_fopen_index(archive, index, 0), zip_fclose);
  if (!member || zip_stat_index(archive, index, 0, &status) != 0) damaged(zip_strerror(archive));

  std::vector<std::byte> bytes;
  const auto read_more = [&](std::size_t count) {
    bytes.resize(bytes.size() + count);
    const zip_int64_t got = zip_fread(member.get(), &bytes[bytes.size() - count], count);
    if (got < 0) damaged(zip_file_strerror(member.get()));
    bytes.resize(bytes.size() - count + got);
    return got > 0;
  };
  const ModelFile& whole = reader_->file;
  if (status.comp_method == ZIP_CM_STORE && read_more(1)) {
    if (status.size > whole.bytes.size() - reader_->last_read) damaged("it is truncated");
    return {whole.bytes.subspan(reader_->last_read, status.size), whole.owner};
  }
  // The size that the archive declares is not trusted with an allocation.
  constexpr std::size_t kChunk = 1 << 20;
  while (read_more(kChunk)) continue;
  bytes.shrink_to_fit();
  const auto owner = std::make_shared<const std::vector<std::byte>>(std::move(bytes));
  return {*owner, owner};
}

}  // namespace kiln
