// Protobuf's binary format, read as plain data.
#pragma once

#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "import/datum.h"

namespace google::protobuf {
class DescriptorPool;
}

namespace kiln {

/// A string or a message within a message.
struct WireField {
  int number;
  std::span<const std::byte> bytes;
};

/// For telling formats apart. It stops where `message` is damaged, and a last field may be cut short.
std::vector<WireField> wire_fields(std::span<const std::byte> message);

class Schema {
 public:
  /// From what protoc makes of a file that has no package.
  explicit Schema(std::span<const unsigned char> descriptor);
  ~Schema();

  /// Only the fields that are in the file are there, and one that the schema lacks is the flag "field N". Bytes and
  /// repeated floats are tensors, which are ranges of `bytes` if they are in one piece. `owner` keeps those alive.
  Datum read(const std::string& message, std::span<const std::byte> bytes,
             const std::shared_ptr<const void>& owner) const;

 private:
  std::unique_ptr<google::protobuf::DescriptorPool> pool_;
};

}  // namespace kiln
