#include "support/dtype.h"

#include <array>

namespace kiln {
namespace {

enum class Family { kBool, kSigned, kUnsigned, kFloat };

struct Description {
  std::string_view name;
  Family family;
  int bytes;
};

constexpr std::array<Description, kDTypeCount> kDescriptions{{
    {"bool", Family::kBool, 1},
    {"int8", Family::kSigned, 1},
    {"int16", Family::kSigned, 2},
    {"int32", Family::kSigned, 4},
    {"int64", Family::kSigned, 8},
    {"uint8", Family::kUnsigned, 1},
    {"uint16", Family::kUnsigned, 2},
    {"uint32", Family::kUnsigned, 4},
    {"uint64", Family::kUnsigned, 8},
    {"float16", Family::kFloat, 2},
    {"bfloat16", Family::kFloat, 2},
    {"float32", Family::kFloat, 4},
    {"float64", Family::kFloat, 8},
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

std::int64_t size_of(DType dtype) { return describe(dtype).bytes; }
bool is_float(DType dtype) { return describe(dtype).family == Family::kFloat; }
bool is_signed_integer(DType dtype) { return describe(dtype).family == Family::kSigned; }
bool is_unsigned_integer(DType dtype) { return describe(dtype).family == Family::kUnsigned; }

}  // namespace kiln
