#include "ir/scalar.h"

#include <algorithm>

#include "support/error.h"

namespace kiln {
namespace {

using enum Function;
using enum FunctionInfo::Domain;
using enum FunctionInfo::Result;

constexpr int kPolynomial = 16;
constexpr int kLibraryCall = 200;

constexpr FunctionInfo kFunctions[] = {
    {kNeg, "neg", 1, kNumbers},
    {kAbs, "abs", 1, kNumbers},
    {kSqrt, "sqrt", 1, kFloats, kSame, 8},
    {kExp, "exp", 1, kFloats, kSame, kPolynomial},
    {kLog, "log", 1, kFloats, kSame, kPolynomial},
    {kTanh, "tanh", 1, kFloats, kSame, kPolynomial},
    {kErf, "erf", 1, kFloats, kSame, kPolynomial},
    {kFloor, "floor", 1, kFloats},
    {kCeil, "ceil", 1, kFloats},
    {kRound, "round", 1, kFloats},
    {kSin, "sin", 1, kFloats, kSame, kLibraryCall},
    {kCos, "cos", 1, kFloats, kSame, kLibraryCall},
    {kTan, "tan", 1, kFloats, kSame, kLibraryCall},
    {kAsin, "asin", 1, kFloats, kSame, kLibraryCall},
    {kAcos, "acos", 1, kFloats, kSame, kLibraryCall},
    {kAtan, "atan", 1, kFloats, kSame, kLibraryCall},
    {kSinh, "sinh", 1, kFloats, kSame, kLibraryCall},
    {kCosh, "cosh", 1, kFloats, kSame, kLibraryCall},
    {kAsinh, "asinh", 1, kFloats, kSame, kLibraryCall},
    {kAcosh, "acosh", 1, kFloats, kSame, kLibraryCall},
    {kAtanh, "atanh", 1, kFloats, kSame, kLibraryCall},
    {kExpm1, "expm1", 1, kFloats, kSame, kLibraryCall},
    {kLog1p, "log1p", 1, kFloats, kSame, kLibraryCall},
    {kNot, "not", 1, kBits},
    {kAdd, "add", 2, kNumbers},
    {kSub, "sub", 2, kNumbers},
    {kMul, "mul", 2, kNumbers},
    {kDiv, "div", 2, kNumbers, kSame, 8},
    {kRem, "rem", 2, kNumbers, kSame, kLibraryCall},
    {kPow, "pow", 2, kFloats, kSame, kLibraryCall},
    {kMin, "min", 2, kNumbers},
    {kMax, "max", 2, kNumbers},
    {kAnd, "and", 2, kBits},
    {kOr, "or", 2, kBits},
    {kXor, "xor", 2, kBits},
    {kShiftLeft, "shift_left", 2, kIntegers},
    {kShiftRight, "shift_right", 2, kIntegers},
    {kEqual, "equal", 2, kAny, kBool},
    {kLess, "less", 2, kNumbers, kBool},
    {kLessEqual, "less_equal", 2, kNumbers, kBool},
    {kSelect, "select", 3, kAny},
    {kCast, "cast", 1, kAny, kChosen},
    {kBitcast, "bitcast", 1, kNumbers, kChosen},
};
static_assert(std::ranges::all_of(kFunctions, [](const FunctionInfo& row) {
  return &row == &kFunctions[static_cast<int>(row.function)];
}));

bool contains(FunctionInfo::Domain domain, DType dtype) {
  if (dtype == DType::kBool) return domain == kAny || domain == kBits;
  return domain == kAny || domain == kNumbers || is_float(dtype) == (domain == kFloats);
}

}  // namespace

std::span<const FunctionInfo> all_functions() { return kFunctions; }
const FunctionInfo& info(Function function) { return kFunctions[static_cast<int>(function)]; }
std::string to_string(Function function) { return std::string(info(function).name); }

std::optional<Function> parse_function(std::string_view name) {
  const auto* found = std::ranges::find(kFunctions, name, &FunctionInfo::name);
  return found == std::end(kFunctions) ? std::nullopt : std::optional(found->function);
}

DType result_type(Function function, std::span<const DType> operands, std::optional<DType> chosen) {
  const FunctionInfo& row = info(function);
  if (operands.size() != row.arity) fail(function, " takes ", row.arity, " operands, not ", operands.size());
  if (function == kSelect) {
    if (operands[0] != DType::kBool) fail("the condition of select must be bool, not ", operands[0]);
    operands = operands.subspan(1);
  }
  const DType dtype = operands[0];
  if (operands.back() != dtype) fail("cannot ", function, " ", dtype, " and ", operands.back(), ": the types differ");
  if (is_storage_only(dtype) && function != kSelect && row.result != kChosen) {
    fail(function, " is not defined on ", dtype, ", which has no arithmetic: cast or dequantise it first");
  }
  if (!contains(row.domain, dtype)) fail(function, " is not defined on ", dtype);
  if (row.result != kChosen) return row.result == kBool ? DType::kBool : dtype;
  if (!chosen) fail(function, " needs the type of its result");
  if (function == kBitcast && (size_of(*chosen) != size_of(dtype) || *chosen == DType::kBool)) {
    fail("cannot bitcast ", dtype, " to ", *chosen);
  }
  return *chosen;
}

}  // namespace kiln
