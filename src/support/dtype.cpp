#include "support/dtype.h"

#include <array>

namespace kiln {
namespace {

enum class Family { kBool, kSigned, kUnsigned, kFloat };

struct Description {
  std::string_view name;
  Family family;
  int bits;
};

constexpr std::array<Description, kDTypeCount> kDescriptions{{
    {"bool", Family::kBool, 8},
    {"int8", Family::kSigned, 8},
    {"int16", Family::kSigned, 16},
    {"int32", Family::kSigned, 32},
    {"int64", Family::kSigned, 64},
    {"uint8", Family::kUnsigned, 8},
    {"uint16", Family::kUnsigned, 16},
    {"uint32", Family::kUnsigned, 32},
    {"uint64", Family::kUnsigned, 64},
    {"float16", Family::kFloat, 16},
    {"bfloat16", Family::kFloat, 16},
    {"float32", Family::kFloat, 32},
    {"float64", Family::kFloat, 64},
    {"float8_e4m3fn", Family::kFloat, 8},
    {"float8_e4m3fnuz", Family::kFloat, 8},
    {"float8_e5m2", Family::kFloat, 8},
    {"float8_e5m2fnuz", Family::kFloat, 8},
    {"float8_e8m0fnu", Family::kFloat, 8},
    {"float6_e2m3fn", Family::kFloat, 6},
    {"float6_e3m2fn", Family::kFloat, 6},
    {"float4_e2m1fn", Family::kFloat, 4},
    {"int4", Family::kSigned, 4},
    {"uint4", Family::kUnsigned, 4},
    {"int2", Family::kSigned, 2},
    {"uint2", Family::kUnsigned, 2},
}};

const Description& describe(DType dtype) { return kDescriptions.at(static_cast<std::size_t>(dtype)); }

}  // namespace

std::string to_string(DType dtype) { return std::string(describe(dtype).name); }

std::optional<DType> parse_dtype(std::string_view name) {
  for (int code = 0; code < kDTypeCount; ++code) {
    if (kDescriptions[code].name == name) return static_cast<DType>(code);
  }
  return std::nullopt;
}

std::int64_t size_of(DType dtype) { return (bits_of(dtype) + 7) / 8; }
int bits_of(DType dtype) { return describe(dtype).bits; }
bool is_float(DType dtype) { return describe(dtype).family == Family::kFloat; }
bool is_signed_integer(DType dtype) { return describe(dtype).family == Family::kSigned; }
bool is_unsigned_integer(DType dtype) { return describe(dtype).family == Family::kUnsigned; }

}  // namespace kiln
