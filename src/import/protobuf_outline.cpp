#include "import/protobuf_outline.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/wire_format_lite.h>

#include <optional>

#include "support/error.h"

namespace kiln {
namespace {

namespace io = google::protobuf::io;
using Wire = google::protobuf::internal::WireFormatLite;

std::optional<int> part_at(const OutlineRules& rules, int outer, std::uint32_t tag) {
  for (const OutlineRules::Nesting& nesting : rules.nestings) {
    if (nesting.outer == outer && tag == Wire::MakeTag(nesting.field, Wire::WIRETYPE_LENGTH_DELIMITED)) {
      return nesting.inner;
    }
  }
  return std::nullopt;
}

/// The outline of the message that runs up to the limit of `input`.
std::string outline(const OutlineRules& rules, int part, io::CodedInputStream& input) {
  const auto expect_intact = [&](bool intact) {
    if (!intact) fail(rules.subject, " is truncated or damaged, at byte ", input.CurrentPosition());
  };
  std::string result;
  io::StringOutputStream stream(&result);
  io::CodedOutputStream output(&stream);
  while (input.BytesUntilLimit() > 0) {
    const std::uint32_t tag = input.ReadTag();
    const std::optional<int> inner = part_at(rules, part, tag);
    if (!inner) {
      expect_intact(Wire::SkipField(&input, tag, &output));
      continue;
    }
    int length = 0;
    expect_intact(input.ReadVarintSizeAsInt(&length) && length <= input.BytesUntilLimit());
    if (inner != OutlineRules::kElements) {
      const auto [limit, budget] = input.IncrementRecursionDepthAndPushLimit(length);
      expect_intact(budget >= 0);
      Wire::WriteBytes(Wire::GetTagFieldNumber(tag), outline(rules, *inner, input), &output);
      input.PopLimit(limit);
      input.DecrementRecursionDepth();
    } else if (length > 0) {
      Wire::WriteUInt64(rules.offset_field, input.CurrentPosition(), &output);
      Wire::WriteUInt64(rules.length_field, length, &output);
      input.Skip(length);
    }
  }
  output.Trim();
  return result;
}

}  // namespace

std::string protobuf_outline(std::span<const std::byte> bytes, int root, const OutlineRules& rules) {
  io::CodedInputStream input(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
  return outline(rules, root, input);
}

}  // namespace kiln
