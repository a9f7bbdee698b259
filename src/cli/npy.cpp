#include "cli/npy.h"

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

#include "support/error.h"

namespace kiln::cli {
namespace {

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kDataAlignment = 64;

/// NumPy's code for the type, without its byte order: "f4".
std::string type_code(DType dtype) {
  if (dtype == DType::kBool) return "b1";
  if (dtype == DType::kBfloat16 || is_storage_only(dtype)) return cat("V", size_of(dtype));
  return cat(to_string(dtype).substr(0, 1), size_of(dtype));
}

DType parse_type(std::string_view descr) {
  if (descr == "<f1") return DType::kFloat8E5M2;  // NumPy writes this, but cannot read it
  for (int code = 0; code < kDTypeCount; ++code) {
    if (!descr.empty() && descr.substr(1) == type_code(static_cast<DType>(code))) return static_cast<DType>(code);
  }
  fail("its elements have NumPy's type ", quote(descr), ", which no model takes");
}

/// The text between `open` and `close` that follows `key` in the header, which is a Python dictionary.
std::string_view field(std::string_view header, std::string_view key, char open, char close) {
  const std::size_t colon = header.find(':', header.find(cat("'", key, "'")));
  const std::size_t begin = header.find(open, colon);
  const std::size_t end = begin == std::string_view::npos ? begin : header.find(close, begin + 1);
  if (end == std::string_view::npos) fail("its header has no ", quote(key));
  return header.substr(begin + 1, end - begin - 1);
}

std::vector<std::int64_t> parse_shape(std::string_view text) {
  std::vector<std::int64_t> shape;
  for (std::size_t at = 0; (at = text.find_first_not_of(", ", at)) != std::string_view::npos;) {
    const auto [end, error] = std::from_chars(text.begin() + at, text.end(), shape.emplace_back());
    if (error != std::errc{} || shape.back() < 0) fail("its header has the shape ", quote(text));
    at = end - text.begin();
  }
  return shape;
}

void swap_byte_order(Array& array) {
  const std::int64_t width = size_of(array.dtype);
  for (auto element = array.bytes.begin(); element != array.bytes.end(); element += width) {
    std::reverse(element, element + width);
  }
}

void make_row_major(Array& array) {
  const std::int64_t width = size_of(array.dtype);
  const std::vector<std::byte> columns = array.bytes;
  for (std::int64_t from = 0; from < std::ssize(columns) / width; ++from) {
    std::int64_t to = 0;
    std::int64_t rest = from;
    for (const std::int64_t extent : array.shape) {
      to = to * extent + rest % extent;
      rest /= extent;
    }
    std::memcpy(&array.bytes[to * width], &columns[from * width], width);
  }
}

}  // namespace

std::int64_t byte_count(DType dtype, std::span<const std::int64_t> shape) {
  std::int64_t bytes = size_of(dtype);
  for (const std::int64_t extent : shape) {
    if (__builtin_mul_overflow(bytes, extent, &bytes)) fail("the shape [", join(shape), "] is too large");
  }
  return bytes;
}

Array decode_npy(std::span<const std::byte> file) {
  std::string_view rest(reinterpret_cast<const char*>(file.data()), file.size());
  if (!rest.starts_with(kMagic)) fail("it is not in NumPy's .npy format");
  const auto take = [&rest](std::size_t count) {
    if (count > rest.size()) fail("it is truncated: ", count - rest.size(), " or more bytes are missing");
    return std::exchange(rest, rest.substr(count)).substr(0, count);
  };
  take(kMagic.size());
  const std::string_view length_field = take(take(2)[0] == 1 ? 2 : 4);  // its width depends on the major version
  std::uint32_t header_bytes = 0;
  std::memcpy(&header_bytes, length_field.data(), length_field.size());
  const std::string_view header = take(header_bytes);

  const std::string_view descr = field(header, "descr", '\'', '\'');
  Array array{parse_type(descr), parse_shape(field(header, "shape", '(', ')'))};
  array.is_untyped = descr.ends_with("V1");
  const auto data = std::as_bytes(std::span(take(byte_count(array.dtype, array.shape))));
  array.bytes.assign(data.begin(), data.end());
  if (descr.starts_with('>')) swap_byte_order(array);
  if (field(header, "fortran_order", ':', ',').find("True") != std::string_view::npos) make_row_major(array);
  return array;
}

std::vector<std::byte> encode_npy(const abi::Tensor& tensor) {
  const auto dtype = static_cast<DType>(tensor.dtype);
  const std::span shape(tensor.shape, tensor.rank);
  std::string header = cat("{'descr': '<", type_code(dtype), "', 'fortran_order': False, 'shape': (", join(shape),
                           tensor.rank == 1 ? "," : "", "), }");
  std::string front = cat(kMagic, std::string{1, 0});
  header += std::string(-(front.size() + 2 + header.size() + 1) % kDataAlignment, ' ') + '\n';
  front += {static_cast<char>(header.size()), static_cast<char>(header.size() >> 8)};
  front += header;

  const auto front_bytes = std::as_bytes(std::span(front));
  const auto* data = static_cast<const std::byte*>(tensor.data);
  std::vector<std::byte> file(front_bytes.begin(), front_bytes.end());
  file.insert(file.end(), data, data + byte_count(dtype, shape));
  return file;
}

}  // namespace kiln::cli
