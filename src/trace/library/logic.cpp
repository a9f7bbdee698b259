// Comparisons, truth values and bits.
#include "ops/arithmetic.h"
#include "ops/ops.h"
#include "ops/special_functions.h"
#include "trace/library.h"
#include "trace/operands.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum Function;

Value truth_of(Value x) { return cast(x, DType::kBool); }

/// A type that holds every value of both, or else float64. A size that is symbolic may be any int64.
DType comparable_type(Draft& draft, const Argument& a, const Argument& b) {
  Promotion promotion;
  promotion.meet(a);
  promotion.meet(b);
  const DType common = promotion.is_weak_float() ? DType::kFloat64 : promotion.result();
  for (const Argument& operand : {a, b}) {
    const DType own = as_tensor(draft, operand).dtype();
    const auto* number = operand.as<std::int64_t>();
    if (!is_integer(own) || (number && holds(common, *number))) continue;
    if (is_float(common) && !is_weak(operand) && size_of(own) >= size_of(common)) return DType::kFloat64;
    if (is_integer(common) && is_weak(operand)) return DType::kInt64;
  }
  return common == DType::kBool ? DType::kUint8 : common;
}

/// No type holds both uint64 and negative numbers, so those are compared by their signs first.
template <Function kOrder, bool kSwapped = false>
Value compared(Draft& draft, const Operand& first, const Operand& second) {
  const Argument& a = kSwapped ? second : first;
  const Argument& b = kSwapped ? first : second;
  const Values own{as_tensor(draft, a), as_tensor(draft, b)};
  for (const int side : {0, 1}) {
    if (own[side].dtype() != DType::kUint64 || !is_signed_integer(own[1 - side].dtype())) continue;
    const Value is_negative = less(own[1 - side], scalar_like(own[1 - side], 0));
    const Value as_unsigned = map(kOrder, {cast(own[0], DType::kUint64), cast(own[1], DType::kUint64)});
    return where(is_negative, scalar_like(as_unsigned, side == 1 && kOrder != kEqual), as_unsigned);
  }
  const DType dtype = comparable_type(draft, a, b);
  return map(kOrder, {as_tensor(draft, a, dtype), as_tensor(draft, b, dtype)});
}

Value differ(Draft& draft, const Operand& a, const Operand& b) { return map(kNot, {compared<kEqual>(draft, a, b)}); }

template <Function kFunction>
Value of_truths(Value a, Value b) {
  return map(kFunction, {truth_of(a), truth_of(b)});
}

template <Function kFunction>
Value of_bits(Common a, Common b) {
  return map(kFunction, {a, b});
}

Value are_close(Real a, Real b, double relative, double absolute, bool equal_nan) {
  const Value share = scalar_like(a, relative);
  return is_close(a, b, share, scalar_like(a, absolute), equal_nan);
}

}  // namespace

Section logic_section() {
  return {"Comparisons and bits",
          "Integers of any types are compared exactly.",
          {
              {"equal(a, b)", "`a == b`.", compared<kEqual>},
              {"not_equal(a, b)", "`a != b`.", differ},
              {"less(a, b)", "`a < b`.", compared<kLess>},
              {"less_equal(a, b)", "`a <= b`.", compared<kLessEqual>},
              {"greater(a, b)", "`a > b`.", compared<kLess, true>},
              {"greater_equal(a, b)", "`a >= b`.", compared<kLessEqual, true>},
              {"isclose(a, b, rtol=1e-05, atol=1e-08, equal_nan=False)",
               "Whether `abs(a - b) <= atol + rtol * abs(b)`.", are_close},
              {"isnan(x)", "Whether it is NaN.", of_real<is_nan>},
              {"isinf(x)", "Whether it is infinite.", of_real<is_infinite>},
              {"isfinite(x)", "Whether it is neither infinite nor NaN.", of_real<is_finite>},
              {"signbit(x)", "Whether it is negative, or -0.", of_real<sign_bit>},
              {"where(condition, a, b)", "`a` where `condition` is not zero, and `b` elsewhere.",
               [](Value condition, Common a, Common b) { return where(truth_of(condition), a, b); }},
              {"logical_and(a, b)", "Whether neither is zero.", of_truths<kAnd>},
              {"logical_or(a, b)", "Whether either is not zero.", of_truths<kOr>},
              {"logical_xor(a, b)", "Whether just one is zero.", of_truths<kXor>},
              {"logical_not(x)", "Whether it is zero.", [](Value x) { return map(kNot, {truth_of(x)}); }},
              {"bitwise_and(a, b)", "`a & b`.", of_bits<kAnd>},
              {"bitwise_or(a, b)", "`a | b`.", of_bits<kOr>},
              {"bitwise_xor(a, b)", "`a ^ b`.", of_bits<kXor>},
              {"invert(x)", "`~x`.", [](Common x) { return map(kNot, {x}); }},
              {"left_shift(a, b)", "`a << b`.", of_bits<kShiftLeft>},
              {"right_shift(a, b)", "`a >> b`, which keeps the sign.", of_bits<kShiftRight>},
          }};
}

}  // namespace kiln::trace
