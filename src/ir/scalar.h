// The functions of single elements, which graphs map over tensors and loops apply to vectors.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "support/dtype.h"

namespace kiln {

/// Nothing traps, and integers wrap. A float narrower than float32 is computed in float32 and then rounded.
enum class Function {
  kNeg,
  kAbs,
  kSqrt,
  kExp,
  kLog,
  kTanh,
  kErf,
  kFloor,
  kCeil,
  kRound,  // halves to even
  kSin,
  kCos,
  kTan,
  kAsin,
  kAcos,
  kAtan,
  kSinh,
  kCosh,
  kAsinh,
  kAcosh,
  kAtanh,
  kExpm1,
  kLog1p,
  kNot,  // logical on bool, bitwise on integers, as are and, or and xor
  kAdd,
  kSub,
  kMul,
  kDiv,  // integers truncate, and give 0 for a divisor of 0
  kRem,  // has the sign of the dividend; integers give 0 for a divisor of 0
  kPow,
  kMin,  // NaN if either operand is, as is max
  kMax,
  kAnd,
  kOr,
  kXor,
  kShiftLeft,  // the count is taken as unsigned; by the width or more, every bit is shifted out
  kShiftRight,
  kEqual,
  kLess,
  kLessEqual,
  kSelect,   // a bool, the value if it is true, the value if it is false
  kCast,     // floats truncate to integers, saturating, and NaN gives 0; anything but zero is true
  kBitcast,  // between numbers of one size
};

struct FunctionInfo {
  enum class Domain { kAny, kNumbers, kFloats, kIntegers, kBits };
  enum class Result { kSame, kBool, kChosen };

  Function function;
  std::string_view name;
  int arity;
  Domain domain;
  Result result = Result::kSame;
  /// Roughly, in vector instructions. Fusion recomputes what is cheap.
  int cost = 1;
};

/// In the order of `Function`.
std::span<const FunctionInfo> all_functions();
const FunctionInfo& info(Function function);
std::string to_string(Function function);
std::optional<Function> parse_function(std::string_view name);

/// The type of the result; `chosen` is that of a cast. Fails if the function is not defined on such operands.
DType result_type(Function function, std::span<const DType> operands, std::optional<DType> chosen = {});

}  // namespace kiln
