#include "import/protobuf_wire.h"

#include <google/protobuf/descriptor.h>
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/wire_format_lite.h>

#include <bit>
#include <climits>
#include <map>

#include "import/json.h"
#include "ir/limits.h"
#include "support/error.h"

namespace kiln {
namespace {

namespace pb = google::protobuf;
using Bytes = std::span<const std::byte>;
using Field = pb::FieldDescriptor;
using Wire = pb::internal::WireFormatLite;

void expect_intact(bool is_intact) {
  if (!is_intact) fail("the file is truncated or damaged");
}

class Stream : public pb::io::CodedInputStream {
 public:
  explicit Stream(Bytes bytes)
      : CodedInputStream(reinterpret_cast<const std::uint8_t*>(bytes.data()),
                         std::min<std::size_t>(bytes.size(), INT_MAX)),
        bytes_(bytes) {}

  bool is_at_end() const { return BytesUntilLimit() == 0; }

  /// What follows a length, or as much of it as there is.
  Bytes delimited(bool& is_whole) {
    int length = 0;
    is_whole = ReadVarintSizeAsInt(&length) && length <= BytesUntilLimit();
    const Bytes content = bytes_.subspan(CurrentPosition(), std::clamp(length, 0, BytesUntilLimit()));
    Skip(content.size());
    return content;
  }

  Datum number(const Field& field) {
    std::uint32_t narrow = 0;
    std::uint64_t wide = 0;
    if (field.type() == Field::TYPE_FLOAT) {
      expect_intact(ReadLittleEndian32(&narrow));
      return static_cast<double>(std::bit_cast<float>(narrow));
    }
    expect_intact(field.type() == Field::TYPE_DOUBLE ? ReadLittleEndian64(&wide) : ReadVarint64(&wide));
    return field.type() == Field::TYPE_DOUBLE ? Datum(std::bit_cast<double>(wide)) : Datum(wide);
  }

 private:
  Bytes bytes_;
};

class MessageReader {
 public:
  MessageReader(const pb::Descriptor& type, const std::shared_ptr<const void>& owner, int depth)
      : type_(type), owner_(owner), depth_(depth) {}

  /// A failure names the message, if that has a `name` before the damage.
  Datum read(Bytes bytes, bool is_whole) {
    try {
      expect_intact(depth_ < kDeepestNesting);
      for (Stream stream(bytes); !stream.is_at_end();) read_field(stream);
      expect_intact(is_whole);
    } catch (const Error& error) {
      const Field* name = type_.FindFieldByName("name");
      if (depth_ == 0 || name == nullptr || items_[name->number()].empty()) throw;
      throw error.within(cat(type_.name(), " ", quote(items_[name->number()][0].text())));
    }
    return fields();
  }

 private:
  /// Those that came in one piece stay where they are.
  struct Floats {
    Bytes piece;
    std::vector<std::byte> joined;
  };

  void read_field(Stream& stream) {
    const std::uint32_t tag = stream.ReadTag();
    const Field* field = type_.FindFieldByNumber(Wire::GetTagFieldNumber(tag));
    if (field == nullptr) {
      expect_intact(Wire::SkipField(&stream, tag));
      items_[Wire::GetTagFieldNumber(tag)] = {true};
    } else if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
      read_delimited(*field, stream);
    } else {
      expect_intact(Wire::GetTagWireType(tag) ==
                    Wire::WireTypeForFieldType(static_cast<Wire::FieldType>(field->type())));
      if (!is_floats(*field)) return items_[field->number()].push_back(stream.number(*field));
      Floats& floats = floats_[field->number()];
      append(floats, {});
      do {
        floats.joined.resize(floats.joined.size() + sizeof(float));
        expect_intact(stream.ReadRaw(&floats.joined[floats.joined.size() - sizeof(float)], sizeof(float)));
      } while (stream.ExpectTag(tag));
    }
  }

  void read_delimited(const Field& field, Stream& stream) {
    bool is_whole = false;
    const Bytes content = stream.delimited(is_whole);
    if (field.type() == Field::TYPE_MESSAGE)
      return items_[field.number()].push_back(
          MessageReader(*field.message_type(), owner_, depth_ + 1).read(content, is_whole));
    expect_intact(is_whole);
    if (is_floats(field)) {
      expect_intact(content.size() % 4 == 0);
      const auto [floats, is_first] = floats_.try_emplace(field.number(), content);
      if (!is_first) append(floats->second, content);
    } else if (field.type() == Field::TYPE_STRING) {
      items_[field.number()].emplace_back(std::string(text_of(content)));
    } else if (field.type() == Field::TYPE_BYTES) {
      items_[field.number()].emplace_back(Tensor(DType::kUint8, {std::ssize(content)}, content, owner_));
    } else {
      for (Stream packed(content); !packed.is_at_end();) items_[field.number()].push_back(packed.number(field));
    }
  }

  static bool is_floats(const Field& field) { return field.is_repeated() && field.type() == Field::TYPE_FLOAT; }

  static void append(Floats& floats, Bytes more) {
    for (const Bytes part : {std::exchange(floats.piece, {}), more})
      floats.joined.insert(floats.joined.end(), part.begin(), part.end());
  }

  Datum::Fields fields() {
    Datum::Fields all;
    for (auto& [number, items] : items_) {
      const Field* field = type_.FindFieldByNumber(number);
      all.emplace_back(field != nullptr ? field->name() : cat("field ", number),
                       field != nullptr && field->is_repeated() ? Datum(std::move(items)) : items.back());
    }
    for (auto& [number, floats] : floats_) {
      const Ints shape{(std::ssize(floats.piece) + std::ssize(floats.joined)) / 4};
      all.emplace_back(type_.FindFieldByNumber(number)->name(),
                       floats.joined.empty() ? Tensor(DType::kFloat32, shape, floats.piece, owner_)
                                             : Tensor(DType::kFloat32, shape, std::move(floats.joined)));
    }
    return all;
  }

  const pb::Descriptor& type_;
  const std::shared_ptr<const void>& owner_;
  int depth_;
  std::map<int, Datum::List> items_;
  std::map<int, Floats> floats_;
};

}  // namespace

std::vector<WireField> wire_fields(Bytes message) {
  std::vector<WireField> fields;
  bool is_intact = true;
  for (Stream stream(message); is_intact && !stream.is_at_end();) {
    const std::uint32_t tag = stream.ReadTag();
    if (Wire::GetTagWireType(tag) == Wire::WIRETYPE_LENGTH_DELIMITED) {
      fields.push_back({Wire::GetTagFieldNumber(tag), stream.delimited(is_intact)});
    } else {
      is_intact = Wire::SkipField(&stream, tag);
    }
  }
  return fields;
}

Schema::Schema(std::span<const unsigned char> descriptor) : pool_(std::make_unique<pb::DescriptorPool>()) {
  pb::FileDescriptorSet files;
  if (!files.ParseFromArray(descriptor.data(), descriptor.size()) || pool_->BuildFile(files.file(0)) == nullptr)
    bug("a schema is invalid");
}

Schema::~Schema() = default;

Datum Schema::read(const std::string& message, Bytes bytes, const std::shared_ptr<const void>& owner) const {
  if (bytes.size() >= INT_MAX) fail("a protobuf file cannot exceed 2 GiB");
  return MessageReader(*pool_->FindMessageTypeByName(message), owner, 0).read(bytes, true);
}

}  // namespace kiln
