#include "import/tflite/options.h"

#include <flatbuffers/flexbuffers.h>
#include <flatbuffers/minireflect.h>

#include "support/error.h"

namespace kiln::tflite {
namespace {

using flatbuffers::ElementaryType;

template <typename T>
T unaligned(const void* address) {
  T value;
  std::memcpy(&value, address, sizeof value);
  return value;
}

const std::uint8_t* followed(const std::uint8_t* offset) { return offset + unaligned<flatbuffers::uoffset_t>(offset); }

Datum read_scalar(ElementaryType type, const std::uint8_t* address) {
  switch (type) {
    case flatbuffers::ET_BOOL: return *address != 0;
    case flatbuffers::ET_CHAR:
    case flatbuffers::ET_UCHAR: return *address;
    case flatbuffers::ET_INT: return unaligned<std::int32_t>(address);
    case flatbuffers::ET_LONG: return unaligned<std::int64_t>(address);
    case flatbuffers::ET_FLOAT: return double{unaligned<float>(address)};
    case flatbuffers::ET_STRING: return reinterpret_cast<const flatbuffers::String*>(followed(address))->str();
    default: bug("options.fbs has a field of the type ", static_cast<int>(type));
  }
}

Datum read_field(const flatbuffers::TypeTable& layout, std::size_t field, const std::uint8_t* address) {
  const flatbuffers::TypeCode code = layout.type_codes[field];
  const auto type = static_cast<ElementaryType>(code.base_type);
  if (code.is_repeating) {
    const auto* vector = reinterpret_cast<const flatbuffers::Vector<std::uint8_t>*>(followed(address));
    Datum::List items;
    for (std::size_t i = 0; i < vector->size(); ++i) {
      items.push_back(read_scalar(type, vector->Data() + i * flatbuffers::InlineSize(type, nullptr)));
    }
    return items;
  }
  Datum value = read_scalar(type, address);
  if (code.sequence_ref < 0) return value;
  const char* name = flatbuffers::EnumName(value.integer(), layout.type_refs[code.sequence_ref]());
  return name ? name : cat(value.integer());
}

}  // namespace

Datum::Fields read_options(const flatbuffers::Table& table, const flatbuffers::TypeTable& members, int member) {
  const std::int64_t position = flatbuffers::LookupEnum(member, members.values, members.num_elems);
  const auto* layout = position > 0 ? members.type_refs[members.type_codes[position].sequence_ref]() : nullptr;
  const auto end = unaligned<flatbuffers::voffset_t>(table.GetVTable());
  Datum::Fields fields;
  for (std::size_t field = 0; flatbuffers::FieldIndexToOffset(field) < end; ++field) {
    const std::uint8_t* address = table.GetAddressOf(flatbuffers::FieldIndexToOffset(field));
    if (address && layout && field < layout->num_elems) {
      fields.emplace_back(layout->names[field], read_field(*layout, field, address));
    } else if (address) {
      fields.emplace_back(cat("option ", field), true);
    }
  }
  return fields;
}

Datum::Fields read_custom_options(std::span<const std::byte> bytes) {
  // The copy is aligned.
  std::vector<std::uint8_t> copy(bytes.size());
  std::ranges::transform(bytes, copy.begin(), std::to_integer<std::uint8_t>);
  if (!flexbuffers::VerifyBuffer(copy.data(), copy.size()) || !flexbuffers::GetRoot(copy).IsMap()) {
    Datum::List words;
    for (std::size_t at = 0; at + sizeof(std::int32_t) <= copy.size(); at += sizeof(std::int32_t)) {
      words.emplace_back(unaligned<std::int32_t>(&copy[at]));
    }
    return {{"words", words}};
  }
  const flexbuffers::Map map = flexbuffers::GetRoot(copy).AsMap();
  Datum::Fields fields;
  for (std::size_t i = 0; i < std::min(map.size(), map.Keys().size()); ++i) {
    const flexbuffers::Reference value = map.Values()[i];
    if (value.IsFloat()) fields.emplace_back(map.Keys()[i].AsKey(), value.AsDouble());
    if (value.IsIntOrUint() || value.IsBool()) fields.emplace_back(map.Keys()[i].AsKey(), value.AsInt64());
  }
  return fields;
}

}  // namespace kiln::tflite
