// Element types.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace kiln {

/// The numbers are stored in artifacts and appear in the C API: never change one, only add.
enum class DType : std::uint8_t {
  kBool = 0,
  kInt8 = 1,
  kInt16 = 2,
  kInt32 = 3,
  kInt64 = 4,
  kUint8 = 5,
  kUint16 = 6,
  kUint32 = 7,
  kUint64 = 8,
  kFloat16 = 9,
  kBfloat16 = 10,
  kFloat32 = 11,
  kFloat64 = 12,
};
inline constexpr int kDTypeCount = 13;

/// NumPy's name for the type.
std::string to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

/// Bytes for each element. A bool takes one.
std::int64_t size_of(DType dtype);

bool is_float(DType dtype);
bool is_signed_integer(DType dtype);
bool is_unsigned_integer(DType dtype);
inline bool is_integer(DType dtype) { return is_signed_integer(dtype) || is_unsigned_integer(dtype); }

/// The type that arithmetic on `dtype` is done in: float32 for the narrower floats, otherwise `dtype` itself.
inline DType compute_type(DType dtype) { return is_float(dtype) && size_of(dtype) < 4 ? DType::kFloat32 : dtype; }

}  // namespace kiln
