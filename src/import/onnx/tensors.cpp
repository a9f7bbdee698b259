#include "import/onnx/tensors.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>

#include "onnx/schema.pb.h"
#include "support/error.h"

namespace kiln::onnx {
namespace {

static_assert(std::endian::native == std::endian::little, "tensors are used as ONNX stores them");

/// By their numbers, from 1. Those that Kiln has go by its names for them.
constexpr std::string_view kElementTypes[] = {"float32",       "uint8",
                                              "int8",          "uint16",
                                              "int16",         "int32",
                                              "int64",         "string",
                                              "bool",          "float16",
                                              "float64",       "uint32",
                                              "uint64",        "complex64",
                                              "complex128",    "bfloat16",
                                              "float8_e4m3fn", "float8_e4m3fnuz",
                                              "float8_e5m2",   "float8_e5m2fnuz",
                                              "uint4",         "int4",
                                              "float4_e2m1fn", "float8_e8m0fnu",
                                              "uint2",         "int2",
                                              "float6_e2m3fn", "float6_e3m2fn"};

std::span<const std::byte> range_in(std::span<const std::byte> bytes, std::uint64_t offset, std::uint64_t length) {
  if (offset > bytes.size() || length > bytes.size() - offset) {
    fail("its ", length, " bytes at offset ", offset, " pass the end of the file, which has ", bytes.size());
  }
  return bytes.subspan(offset, length);
}

std::uint64_t parse_count(const proto::Property& property) {
  const std::string& text = property.value();
  std::uint64_t count = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), count);
  if (error != std::errc() || end != text.data() + text.size()) {
    fail("the ", property.key(), " of its external data is ", quote(text), ", which is not a number of bytes");
  }
  return count;
}

/// Elements of fewer than 8 bits follow one another from the low end of each byte.
std::uint64_t stored_bytes(DType dtype, const Ints& shape) {
  return ceil_div(product(to_shape(shape)) * bits_of(dtype), 8).value();
}

Tensor from_stored(DType dtype, const Ints& shape, std::span<const std::byte> stored,
                   std::shared_ptr<const void> owner) {
  const int bits = bits_of(dtype);
  if (bits >= 8) return {dtype, shape, stored, std::move(owner)};
  if (std::ranges::any_of(shape, [](std::int64_t extent) { return extent < 0; })) {
    fail("the shape ", shape, " has a negative extent");
  }
  const std::uint64_t expected = stored_bytes(dtype, shape);
  if (stored.size() != expected) fail(dtype, shape, " packs into ", expected, " bytes, but there are ", stored.size());
  std::vector<std::byte> bytes(product(to_shape(shape)).value());
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t first = i * bits;
    const std::size_t last = first + bits - 1;
    const int pair = std::to_integer<int>(stored[first / 8]) | (std::to_integer<int>(stored[last / 8]) << 8);
    bytes[i] = static_cast<std::byte>((pair >> (first % 8)) & ((1 << bits) - 1));
  }
  return {dtype, shape, std::move(bytes)};
}

Tensor read_external(const proto::Tensor& tensor, DType dtype, const Ints& shape, SideFiles& external) {
  std::string location;
  std::uint64_t offset = 0;
  std::uint64_t length = stored_bytes(dtype, shape);
  for (const auto& property : tensor.external_properties()) {
    if (property.key() == "location") location = property.value();
    if (property.key() == "offset") offset = parse_count(property);
    if (property.key() == "length") length = parse_count(property);
  }
  const auto file = external.open(location);
  try {
    return from_stored(dtype, shape, range_in(file->bytes(), offset, length), file);
  } catch (const Error& error) {
    throw error.within(cat("external data ", quote(location)));
  }
}

/// The low bytes of each element.
template <typename List>
std::vector<std::byte> packed(const List& elements, DType dtype) {
  const std::size_t size = size_of(dtype);
  std::vector<std::byte> bytes(elements.size() * size);
  for (int i = 0; i < elements.size(); ++i) std::memcpy(&bytes[i * size], &elements[i], size);
  return bytes;
}

std::vector<std::byte> listed_elements(const proto::Tensor& tensor, DType dtype) {
  switch (dtype) {
    case DType::kFloat32: return packed(tensor.floats(), dtype);
    case DType::kFloat64: return packed(tensor.doubles(), dtype);
    case DType::kInt64: return packed(tensor.int64s(), dtype);
    case DType::kUint32:
    case DType::kUint64: return packed(tensor.uint64s(), dtype);
    default: return packed(tensor.int32s(), dtype);
  }
}

}  // namespace

DType element_type(std::int64_t code) {
  if (code < 1) fail("the element type is undefined");
  if (code > std::size(kElementTypes)) unsupported("the element type numbered ", code, " is not supported");
  const std::optional<DType> dtype = parse_dtype(kElementTypes[code - 1]);
  if (!dtype) unsupported("the element type ", kElementTypes[code - 1], " is not supported");
  return *dtype;
}

Tensor read_tensor(const proto::Tensor& tensor, const ModelFile& file, SideFiles& external) {
  try {
    const DType dtype = element_type(tensor.element_type());
    const Ints shape(tensor.shape().begin(), tensor.shape().end());
    if (tensor.is_external()) return read_external(tensor, dtype, shape, external);
    if (tensor.has_offset()) {
      return from_stored(dtype, shape, range_in(file.bytes, tensor.offset(), tensor.length()), file.owner);
    }
    // A listed number holds several elements only if they fill a byte.
    if (bits_of(dtype) <= 4) return from_stored(dtype, shape, listed_elements(tensor, dtype), nullptr);
    return {dtype, shape, listed_elements(tensor, dtype)};
  } catch (const Error& error) {
    throw error.within(cat("tensor ", quote(tensor.name())));
  }
}

}  // namespace kiln::onnx
