// The file ends in the places of two blocks and a magic number. The second block lists the places of those that hold
// the entries. In a block each key starts with some of the key before, and a list of places to search from comes last.
#include "import/tensorflow/sorted_table.h"

#include <google/protobuf/io/coded_stream.h>

#include <climits>
#include <cstring>
#include <functional>

#include "support/error.h"

namespace kiln::tensorflow {
namespace {

using Bytes = std::span<const std::byte>;
using Reader = google::protobuf::io::CodedInputStream;

constexpr std::uint64_t kMagic = 0xDB4775248B80FB57;
constexpr std::size_t kFooterSize = 48;
/// Keys are the paths of variables. Without a bound, a small file could spell out gigabytes of them.
constexpr std::size_t kLongestKey = 1 << 14;

void expect_intact(bool intact) {
  if (!intact) fail("it is truncated or damaged");
}

Reader reader_of(Bytes bytes) { return Reader(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()); }

template <typename Number>
Number last_of(Bytes bytes) {
  Number number = 0;
  if (bytes.size() >= sizeof number) std::memcpy(&number, bytes.last(sizeof number).data(), sizeof number);
  return number;
}

/// The block whose place `reader` has next.
Bytes find_block(Bytes file, Reader& reader) {
  std::uint64_t offset = 0;
  std::uint64_t size = 0;
  expect_intact(reader.ReadVarint64(&offset) && reader.ReadVarint64(&size));
  expect_intact(offset < file.size() && size < file.size() - offset);
  // The byte after a block names its compression, and TensorFlow uses none.
  expect_intact(file[offset + size] == std::byte{});
  return file.subspan(offset, size);
}

void for_each_entry(Bytes block, const std::function<void(const std::string& key, const std::string& value)>& visit) {
  const std::size_t tail = (last_of<std::uint32_t>(block) + std::size_t{1}) * sizeof(std::uint32_t);
  expect_intact(tail <= block.size());
  Reader reader = reader_of(block.first(block.size() - tail));
  for (std::string key, rest, value; reader.BytesUntilLimit() > 0;) {
    int shared = 0;
    int own = 0;
    int size = 0;
    expect_intact(reader.ReadVarintSizeAsInt(&shared) && reader.ReadVarintSizeAsInt(&own) &&
                  reader.ReadVarintSizeAsInt(&size) && shared <= key.size() && own <= kLongestKey - shared &&
                  reader.ReadString(&rest, own) && reader.ReadString(&value, size));
    visit(key.replace(shared, std::string::npos, rest), value);
  }
}

}  // namespace

bool is_sorted_table(Bytes bytes) { return bytes.size() >= kFooterSize && last_of<std::uint64_t>(bytes) == kMagic; }

std::map<std::string, std::string> read_sorted_table(Bytes bytes) {
  expect_intact(is_sorted_table(bytes) && bytes.size() < INT_MAX);
  Reader footer = reader_of(bytes.last(kFooterSize));
  find_block(bytes, footer);
  std::map<std::string, std::string> entries;
  for_each_entry(find_block(bytes, footer), [&](const std::string&, const std::string& place) {
    Reader reader = reader_of(std::as_bytes(std::span(place)));
    for_each_entry(find_block(bytes, reader), [&](const std::string& key, const std::string& value) {
      expect_intact(entries.emplace(key, value).second);
    });
  });
  return entries;
}

}  // namespace kiln::tensorflow
