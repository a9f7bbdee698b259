// Formulas over native instructions, written with operators.
#pragma once

#include <concepts>

#include "loop/constants.h"
#include "loop/draft.h"

namespace kiln::loop {

/// A register that knows its draft.
struct Expression {
  Draft* draft;
  Register value;

  DType dtype() const { return value.type.dtype; }
  std::optional<std::int64_t> known() const { return draft->known(value); }

  /// A scalar constant of the same element type.
  Expression like(std::integral auto number) const { return with(integer_constant(dtype(), number)); }
  Expression like(std::floating_point auto number) const { return with(float_constant(dtype(), number)); }

  Expression cast(DType to) const { return {draft, draft->native(Function::kCast, {value}, to)}; }
  Expression bitcast(DType to) const { return {draft, draft->native(Function::kBitcast, {value}, to)}; }

 private:
  Expression with(std::int64_t constant) const { return {draft, draft->constant({dtype()}, constant)}; }
};

inline Expression native(Function function, Expression x) {
  return {x.draft, x.draft->native(function, {x.value}, x.dtype())};
}

inline Expression native(Function function, Expression a, Expression b) {
  const bool compares = info(function).result == FunctionInfo::Result::kBool;
  return {a.draft, a.draft->native(function, {a.value, b.value}, compares ? DType::kBool : a.dtype())};
}

inline Expression operator-(Expression x) { return native(Function::kNeg, x); }
inline Expression operator!(Expression x) { return native(Function::kNot, x); }
inline Expression operator+(Expression a, Expression b) { return native(Function::kAdd, a, b); }
inline Expression operator-(Expression a, Expression b) { return native(Function::kSub, a, b); }
inline Expression operator*(Expression a, Expression b) { return native(Function::kMul, a, b); }
inline Expression operator/(Expression a, Expression b) { return native(Function::kDiv, a, b); }
inline Expression operator&(Expression a, Expression b) { return native(Function::kAnd, a, b); }
inline Expression operator|(Expression a, Expression b) { return native(Function::kOr, a, b); }
inline Expression operator^(Expression a, Expression b) { return native(Function::kXor, a, b); }
inline Expression operator<(Expression a, Expression b) { return native(Function::kLess, a, b); }
inline Expression operator<=(Expression a, Expression b) { return native(Function::kLessEqual, a, b); }
inline Expression operator<<(Expression x, int count) { return native(Function::kShiftLeft, x, x.like(count)); }
inline Expression operator>>(Expression x, int count) { return native(Function::kShiftRight, x, x.like(count)); }
inline Expression equal(Expression a, Expression b) { return native(Function::kEqual, a, b); }
inline Expression is_number(Expression x) { return equal(x, x); }

inline Expression select(Expression condition, Expression a, Expression b) {
  return {a.draft, a.draft->native(Function::kSelect, {condition.value, a.value, b.value}, a.dtype())};
}

/// Each gives `x` if either float is NaN, and takes one instruction.
inline Expression at_most(Expression x, Expression limit) { return select(limit < x, limit, x); }
inline Expression at_least(Expression x, Expression limit) { return select(x < limit, limit, x); }

/// Of floats.
inline Expression multiply_add(Expression a, Expression b, Expression c) {
  std::vector<Register> operands{a.value, b.value, c.value};
  const Type type{a.dtype(), most_lanes(operands)};
  for (Register& operand : operands) operand = a.draft->splat(operand, type.lanes);
  return {a.draft, a.draft->pure(type, {.opcode = Opcode::kMultiplyAdd, .operands = std::move(operands)})};
}

}  // namespace kiln::loop
