#include "loop/program.h"

#include <iterator>

#include "support/text.h"

namespace kiln::loop {
namespace {

constexpr std::string_view kOpcodeNames[] = {
    "constant", "weights",      "inputs",  "argument",     "scratch", "tasks_begin", "tasks_end", "kernel",
    "text",     "lane_numbers", "apply",   "multiply_add", "dot",     "splat",       "shuffle",   "load",
    "store",    "gather",       "scatter", "prefetch",     "stack",   "cell",        "read",      "write",
    "repeat",   "while",        "if",      "leave",        "call",    "failed",      "thread",    "group",
    "shared",   "barrier",      "report",  "warp_product"};
static_assert(std::size(kOpcodeNames) == static_cast<int>(Opcode::kWarpProduct) + 1);

constexpr std::string_view kServiceNames[] = {"launch",   "arena", "allocate", "release", "set_output", "fail",
                                              "external", "math",  "reserve",  "enqueue", "read",       "delegate"};
static_assert(std::size(kServiceNames) == static_cast<int>(Service::kDelegate) + 1);

bool is_narrow_float(DType dtype) { return compute_type(dtype) != dtype; }

bool is_native_cast(DType from, DType to) {
  if (is_storage_only(from) || is_storage_only(to)) return false;
  if (from == DType::kFloat16) return to == DType::kFloat32;
  if (to == DType::kFloat16) return from == DType::kFloat32;
  return from != DType::kBfloat16 && to != DType::kBfloat16 && to != DType::kBool;
}

}  // namespace

bool is_native(Function function, DType dtype, DType to) {
  using enum Function;
  switch (function) {
    case kSelect:
    case kBitcast: return true;
    case kCast: return is_native_cast(dtype, to);
    case kRem:
    case kMin:
    case kMax: return !is_float(dtype);
    case kNeg:
    case kAbs:
    case kSqrt:
    case kFloor:
    case kCeil:
    case kRound:
    case kNot:
    case kAdd:
    case kSub:
    case kMul:
    case kDiv:
    case kAnd:
    case kOr:
    case kXor:
    case kShiftLeft:
    case kShiftRight:
    case kEqual:
    case kLess:
    case kLessEqual: return !is_narrow_float(dtype);
    default: return false;
  }
}

std::string to_string(Type type) { return type.lanes == 1 ? cat(type.dtype) : cat(type.dtype, "x", type.lanes); }
std::string to_string(Opcode opcode) { return std::string(kOpcodeNames[static_cast<int>(opcode)]); }
std::string to_string(Service service) { return std::string(kServiceNames[static_cast<int>(service)]); }

}  // namespace kiln::loop
