#include "ir/tensor.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>
#include <limits>

#include "ir/small_floats.h"
#include "support/error.h"

namespace kiln {
namespace {

constexpr std::int64_t kMostElementsPrinted = 64;

struct Bfloat16 {
  std::uint16_t bits;

  Bfloat16() = default;
  explicit Bfloat16(float value) {
    const auto wide = std::bit_cast<std::uint32_t>(value);
    bits = std::isnan(value) ? (wide >> 16) | 0x40 : (wide + 0x7FFF + ((wide >> 16) & 1)) >> 16;
  }
  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Calls `visit` with a value of the C++ type that stores `dtype`.
template <typename Visit>
auto with_storage(DType dtype, const Visit& visit) {
  switch (dtype) {
    case DType::kInt8: return visit(std::int8_t{});
    case DType::kInt16: return visit(std::int16_t{});
    case DType::kInt32: return visit(std::int32_t{});
    case DType::kInt64: return visit(std::int64_t{});
    case DType::kBool:
    case DType::kUint8: return visit(std::uint8_t{});
    case DType::kUint16: return visit(std::uint16_t{});
    case DType::kUint32: return visit(std::uint32_t{});
    case DType::kUint64: return visit(std::uint64_t{});
    case DType::kFloat16: return visit(_Float16{});
    case DType::kBfloat16: return visit(Bfloat16{});
    case DType::kFloat32: return visit(float{});
    default: return visit(double{});
  }
}

/// The float next to `value` that is odd, unless `value` is one itself. Rounding that to fewer bits is rounding once.
float round_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::isnan(value)) return nearest;
  return std::bit_cast<float>((std::bit_cast<std::uint32_t>(nearest) - (std::abs(nearest) > std::abs(value))) | 1);
}

template <typename To, typename From>
To convert(From value) {
  if constexpr (!std::is_integral_v<From> && sizeof(From) == 2) {
    return convert<To>(static_cast<float>(value));
  } else if constexpr (!std::is_integral_v<To> && sizeof(To) == 2) {
    return static_cast<To>(std::is_same_v<From, double> ? round_to_odd(value) : static_cast<float>(value));
  } else if constexpr (std::is_integral_v<To> && !std::is_integral_v<From>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
  } else {
    return static_cast<To>(value);
  }
}

/// The least value of an integer of fewer than 8 bits, and the mask of those bits.
int least_of(DType dtype) { return is_signed_integer(dtype) ? -(1 << (bits_of(dtype) - 1)) : 0; }
int mask_of(DType dtype) { return (1 << bits_of(dtype)) - 1; }

double decode(DType dtype, std::uint8_t code) {
  if (const SmallFloat* format = small_float(dtype)) return format->decode(code);
  return ((code - least_of(dtype)) & mask_of(dtype)) + least_of(dtype);
}

std::uint8_t encode(DType dtype, double value) {
  if (const SmallFloat* format = small_float(dtype)) return format->encode(value);
  return std::clamp(convert<int>(value), least_of(dtype), least_of(dtype) + mask_of(dtype)) & mask_of(dtype);
}

std::uint8_t encode(DType dtype, std::int64_t value) {
  return is_float(dtype) ? encode(dtype, static_cast<float>(value)) : value & mask_of(dtype);
}

template <typename Wide>
Wide read(DType dtype, const std::byte* element) {
  if (is_storage_only(dtype)) return convert<Wide>(decode(dtype, std::to_integer<std::uint8_t>(*element)));
  if (dtype == DType::kBool) return *element != std::byte{0};
  return with_storage(dtype, [&](auto stored) {
    std::memcpy(&stored, element, sizeof stored);
    return convert<Wide>(stored);
  });
}

template <typename Wide>
void write(DType dtype, std::byte* element, Wide value) {
  if (is_storage_only(dtype)) {
    *element = std::byte{encode(dtype, value)};
    return;
  }
  with_storage(dtype, [&]<typename Stored>(Stored) {
    const auto stored = convert<Stored>(dtype == DType::kBool ? Wide(value != 0) : value);
    std::memcpy(element, &stored, sizeof stored);
  });
}

template <typename Wide>
Tensor tensor_of(DType dtype, Ints shape, std::span<const Wide> values) {
  std::vector<std::byte> bytes(values.size() * size_of(dtype));
  for (std::size_t i = 0; i < values.size(); ++i) write(dtype, &bytes[i * size_of(dtype)], values[i]);
  return {dtype, std::move(shape), std::move(bytes)};
}

}  // namespace

Tensor::Tensor(DType dtype, Ints shape, std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
  if (std::ranges::any_of(shape_, [](std::int64_t extent) { return extent < 0; })) {
    fail("the shape ", shape_, " has a negative extent");
  }
  const std::int64_t expected = (product(to_shape(shape_)) * size_of(dtype)).value();
  if (bytes.size() != expected) fail(dtype, shape_, " takes ", expected, " bytes, but there are ", bytes.size());
}

Tensor::Tensor(DType dtype, Ints shape, std::vector<std::byte> bytes)
    : Tensor(dtype, std::move(shape), std::make_shared<const std::vector<std::byte>>(std::move(bytes))) {}

Tensor::Tensor(DType dtype, Ints shape, const std::shared_ptr<const std::vector<std::byte>>& bytes)
    : Tensor(dtype, std::move(shape), *bytes, bytes) {}

Tensor Tensor::of_floats(DType dtype, Ints shape, std::span<const double> values) {
  return tensor_of(dtype, std::move(shape), values);
}

Tensor Tensor::of_integers(DType dtype, Ints shape, std::span<const std::int64_t> values) {
  return tensor_of(dtype, std::move(shape), values);
}

double Tensor::float_at(std::int64_t position) const { return read_float(dtype_, &bytes_[position * size_of(dtype_)]); }

std::int64_t Tensor::integer_at(std::int64_t position) const {
  return read_integer(dtype_, &bytes_[position * size_of(dtype_)]);
}

bool operator==(const Tensor& a, const Tensor& b) {
  if (a.dtype_ != b.dtype_ || a.shape_ != b.shape_) return false;
  return a.bytes_.data() == b.bytes_.data() || std::ranges::equal(a.bytes_, b.bytes_);
}

double read_float(DType dtype, const std::byte* element) { return read<double>(dtype, element); }
std::int64_t read_integer(DType dtype, const std::byte* element) { return read<std::int64_t>(dtype, element); }
void write_float(DType dtype, std::byte* element, double value) { write(dtype, element, value); }
void write_integer(DType dtype, std::byte* element, std::int64_t value) { write(dtype, element, value); }

std::string float_to_string(double value, DType dtype) {
  if (std::isnan(value)) return "nan";
  char digits[32];
  const auto written = dtype == DType::kFloat64 ? std::to_chars(digits, std::end(digits), value)
                                                : std::to_chars(digits, std::end(digits), static_cast<float>(value));
  const std::string text(digits, written.ptr);
  return text.find_first_of(".ei") == std::string::npos ? text + ".0" : text;
}

std::string to_string(const Tensor& tensor) {
  const std::string type = cat(tensor.dtype(), tensor.shape(), " ");
  if (tensor.size() > kMostElementsPrinted) return type + "[...]";
  std::vector<std::string> elements;
  for (std::int64_t i = 0; i < tensor.size(); ++i) {
    elements.push_back(is_float(tensor.dtype()) ? float_to_string(tensor.float_at(i), tensor.dtype())
                                                : to_string(tensor.integer_at(i)));
  }
  if (!elements.empty() && std::ranges::count(elements, elements[0]) == elements.size()) elements.resize(1);
  return type + to_string(elements);
}

}  // namespace kiln
