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
  kFloat8E4M3Fn = 13,
  kFloat8E4M3Fnuz = 14,
  kFloat8E5M2 = 15,
  kFloat8E5M2Fnuz = 16,
  kFloat8E8M0Fnu = 17,
  kFloat6E2M3Fn = 18,
  kFloat6E3M2Fn = 19,
  kFloat4E2M1Fn = 20,
  kInt4 = 21,
  kUint4 = 22,
  kInt2 = 23,
  kUint2 = 24,
};
inline constexpr int kDTypeCount = 25;
/// The types that have arithmetic come first.
inline constexpr int kArithmeticDTypeCount = 13;

/// The floats of at most 8 bits and the integers of fewer. They are stored, moved and cast, and have no arithmetic.
inline bool is_storage_only(DType dtype) { return static_cast<int>(dtype) >= kArithmeticDTypeCount; }

/// The name that NumPy or ml_dtypes has for the type.
std::string to_string(DType dtype);
std::optional<DType> parse_dtype(std::string_view name);

/// Bytes for each element. A bool takes one, and so does a type of fewer than 8 bits, which lies in the low bits.
std::int64_t size_of(DType dtype);
/// How many bits of an element count. All 8 of a bool do.
int bits_of(DType dtype);

bool is_float(DType dtype);
bool is_signed_integer(DType dtype);
bool is_unsigned_integer(DType dtype);
inline bool is_integer(DType dtype) { return is_signed_integer(dtype) || is_unsigned_integer(dtype); }

/// The type that arithmetic on `dtype` is done in: float32 for the 16-bit floats, otherwise `dtype` itself.
inline DType compute_type(DType dtype) { return is_float(dtype) && size_of(dtype) == 2 ? DType::kFloat32 : dtype; }

}  // namespace kiln
