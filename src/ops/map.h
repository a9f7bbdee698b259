// Elementwise functions. Each row of ir/scalar.h is a primitive of that name, whose operands all have one shape.
#pragma once

#include "ir/graph.h"
#include "ops/sources.h"

namespace kiln::ops {

/// Applies `function`, after broadcasting the operands together as NumPy does.
Value map(Function function, Values operands);

/// Primitives `cast {to}` and `bitcast {to}`. They give `x` itself if it has that type.
Value cast(Value x, DType to);
Value bitcast(Value x, DType to);

inline Value abs(Value x) { return map(Function::kAbs, {x}); }
inline Value sqrt(Value x) { return map(Function::kSqrt, {x}); }
inline Value exp(Value x) { return map(Function::kExp, {x}); }
inline Value log(Value x) { return map(Function::kLog, {x}); }
inline Value tanh(Value x) { return map(Function::kTanh, {x}); }
inline Value erf(Value x) { return map(Function::kErf, {x}); }
inline Value minimum(Value a, Value b) { return map(Function::kMin, {a, b}); }
inline Value maximum(Value a, Value b) { return map(Function::kMax, {a, b}); }
inline Value clamp(Value x, double low, double high) {
  const Value raised = maximum(x, scalar_like(x, low));
  return minimum(raised, scalar_like(x, high));
}
inline Value equal(Value a, Value b) { return map(Function::kEqual, {a, b}); }
inline Value less(Value a, Value b) { return map(Function::kLess, {a, b}); }
inline Value less_equal(Value a, Value b) { return map(Function::kLessEqual, {a, b}); }
inline Value where(Value condition, Value a, Value b) { return map(Function::kSelect, {condition, a, b}); }
inline Value is_nan(Value x) { return map(Function::kNot, {equal(x, x)}); }

}  // namespace kiln::ops

namespace kiln {

inline Value operator-(Value x) { return ops::map(Function::kNeg, {x}); }
inline Value operator+(Value a, Value b) { return ops::map(Function::kAdd, {a, b}); }
inline Value operator-(Value a, Value b) { return ops::map(Function::kSub, {a, b}); }
inline Value operator*(Value a, Value b) { return ops::map(Function::kMul, {a, b}); }
inline Value operator/(Value a, Value b) { return ops::map(Function::kDiv, {a, b}); }

// A number takes the type of the other operand.
inline Value operator+(Value a, double b) { return a + ops::scalar_like(a, b); }
inline Value operator-(Value a, double b) { return a - ops::scalar_like(a, b); }
inline Value operator*(Value a, double b) { return a * ops::scalar_like(a, b); }
inline Value operator/(Value a, double b) { return a / ops::scalar_like(a, b); }
inline Value operator-(double a, Value b) { return ops::scalar_like(b, a) - b; }
inline Value operator/(double a, Value b) { return ops::scalar_like(b, a) / b; }

}  // namespace kiln
