#include "loop/functions.h"

#include <cmath>

#include "loop/casts.h"
#include "loop/library.h"
#include "loop/polynomials.h"

namespace kiln::loop {
namespace {

using enum Function;

/// Machines trap on a divisor of 0, and on the least integer over -1. Both divide by 1 instead.
Expression divide(Function function, Expression a, Expression b) {
  const Expression by_zero = equal(b, b.like(0));
  const Expression negates = is_signed_integer(b.dtype()) ? equal(b, b.like(-1)) : by_zero.like(0);
  const Expression result = native(function, a, select(by_zero | negates, b.like(1), b));
  return function == kRem ? result : select(by_zero, a.like(0), select(negates, -a, result));
}

Expression shift(Function function, Expression x, Expression count) {
  const int width = 8 * size_of(x.dtype());
  const Expression in_range = equal(count & count.like(-width), count.like(0));
  const bool keeps_sign = function == kShiftRight && is_signed_integer(x.dtype());
  if (keeps_sign) return native(function, x, select(in_range, count, count.like(width - 1)));
  return select(in_range, native(function, x, count), x.like(0));
}

bool is_known_number(Expression x) { return x.known() && !std::isnan(float_value(x.dtype(), *x.known())); }

Expression extremum(Function function, Expression a, Expression b) {
  if (is_known_number(a)) std::swap(a, b);
  const Expression result = function == kMin ? at_most(a, b) : at_least(a, b);
  return is_known_number(b) ? result : select(is_number(b), result, b);
}

Expression expand_float(Function function, Expression a, Expression b) {
  if (function == kMin || function == kMax) return extremum(function, a, b);
  if (a.dtype() == DType::kFloat32) {
    if (function == kExp) return approximate_exp(a);
    if (function == kLog) return approximate_log(a);
    if (function == kTanh) return approximate_tanh(a);
    if (function == kErf) return approximate_erf(a);
  }
  return call_library(function, a, b);
}

}  // namespace

Register expand(Draft& draft, Function function, const std::vector<Register>& operands, DType to) {
  const Expression a{&draft, operands.front()};
  const Expression b{&draft, operands.back()};
  const DType dtype = b.dtype();
  if (function == kCast) return convert(a, to).value;
  if (is_integer(dtype)) {
    if (function == kDiv || function == kRem) return divide(function, a, b).value;
    if (function == kShiftLeft || function == kShiftRight) return shift(function, a, b).value;
  }
  if (is_native(function, dtype, to)) return draft.native(function, operands, to);
  if (compute_type(dtype) == dtype) return expand_float(function, a, b).value;

  std::vector<Register> widened = operands;
  for (Register& operand : widened) operand = convert({&draft, operand}, compute_type(dtype)).value;
  return convert({&draft, expand(draft, function, widened, compute_type(to))}, to).value;
}

}  // namespace kiln::loop
