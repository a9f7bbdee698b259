// Arithmetic on several tensors or numbers.
#include "ops/arithmetic.h"
#include <cmath>
#include "import/pytorch/operators/operators.h"
#include "ops/recurrence.h"
#include "ops/special_functions.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Function;

template <Function kFunction>
Value binary_primitive(Call& call) {
  return map(kFunction, {call.operand(), call.operand("other")});
}

template <Value (*kFormula)(Value, Value)>
Value binary_formula(Call& call) {
  return kFormula(call.operand(), call.operand("other"));
}

Value times_alpha(Call& call, std::string_view name) {
  return call.has("alpha") ? call.operand(name) * call.operand("alpha") : call.operand(name);
}

Value difference(Call& call) { return call.operand() - times_alpha(call, "other"); }

/// Python's, which for floats is that of the exact quotient: 1 // 0.1 is 9.
Value floored_quotient(Value x, Value divisor) {
  if (!is_float(x.dtype())) return floor_divide(x, divisor);
  const Value whole = map(kRound, {(x - floor_mod(x, divisor)) / divisor});
  return where(equal(divisor, scalar_like(x, 0)), x / divisor,
               where(is_infinite(divisor), floor_divide(x, divisor), whole));
}

Value quotient(Call& call) {
  const Value x = call.operand();
  const Value divisor = call.operand("other");
  if (!call.has("rounding_mode")) return x / divisor;
  if (call.choice<bool>("rounding_mode", {{"floor", true}, {"trunc", false}})) return floored_quotient(x, divisor);
  return truncate(x / divisor);
}

Value raised(Call& call) {
  const Value base = call.operand();
  const Value exponent = call.operand("exponent");
  const std::optional<double> known = exponent.rank() == 0 ? uniform_value(exponent) : std::nullopt;
  if (known == 2) return base * base;
  if (known == 0.5) return sqrt(base);
  if (known == -0.5) return 1.0 / sqrt(base);
  return power(base, exponent);
}

Value bounded(Call& call) {
  Value x = call.operand();
  if (call.has("min")) x = maximum(x, call.operand("min"));
  return call.has("max") ? minimum(x, call.operand("max")) : x;
}

template <Function kFunction>
Value ignoring_nan(Value a, Value b) {
  return extremum_of_numbers(kFunction, a, b);
}

template <Function kFunction>
Value plus_scaled(Call& call) {
  const Value scaled = call.operand("value", 1) * call.operand("tensor1");
  return call.operand() + map(kFunction, {scaled, call.operand("tensor2")});
}

Value interpolated(Call& call) {
  const Value start = call.operand();
  const Value end = call.operand("end");
  const Value weight = call.operand("weight");
  // Each end is met exactly.
  return where(less(abs(weight), scalar_like(weight, 0.5)), start + (end - start) * weight,
               end - (end - start) * (1.0 - weight));
}

Value log_add_exp(Value a, Value b) {
  const Value larger = maximum(a, b);
  return where(is_finite(larger), larger + map(kLog1p, {exp(-abs(a - b))}), larger);
}

Value running_log_add_exp(Call& call) {
  const Value x = move_axis(call.operand(), call.integer("dim"), 0);
  const Type slice{x.dtype(), {x.shape().begin() + 1, x.shape().end()}};
  const auto step = [](const Capture& /*outer*/, const Values& elements, const Values& total) {
    return Values(2, log_add_exp(total[0], elements[0]));
  };
  return move_axis(recur({{x}, {full(call.graph(), slice, -INFINITY)}, {slice}}, step)[1], 0, call.integer("dim"));
}

Value x_log_y(Value x, Value y) {
  const Value is_zero = map(kAnd, {equal(x, scalar_like(x, 0)), equal(y, y)});
  return where(is_zero, x, x * log(y));
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"add", [](Call& call) { return call.operand() + times_alpha(call, "other"); }},
      {"addcdiv", plus_scaled<kDiv>},
      {"addcmul", plus_scaled<kMul>},
      {"arctan2", binary_formula<atan2>},
      {"atan2", binary_formula<atan2>},
      {"clamp", bounded},
      {"clamp_max", bounded},
      {"clamp_min", bounded},
      {"clip", bounded},
      {"copysign", binary_formula<copy_sign>},
      {"div", quotient},
      {"divide", quotient},
      {"floor_divide", binary_formula<floored_quotient>},
      {"fmax", binary_formula<ignoring_nan<kMax>>},
      {"fmin", binary_formula<ignoring_nan<kMin>>},
      {"fmod", binary_primitive<kRem>},
      {"hypot", binary_formula<ops::hypot>},
      {"lerp", interpolated},
      {"logaddexp", binary_formula<log_add_exp>},
      {"logcumsumexp", running_log_add_exp},
      {"maximum", binary_primitive<kMax>},
      {"minimum", binary_primitive<kMin>},
      {"mul", binary_primitive<kMul>},
      {"multiply", binary_primitive<kMul>},
      {"pow", raised},
      {"remainder", binary_formula<floor_mod>},
      {"rsub", [](Call& call) { return call.operand("other") - times_alpha(call, "self"); }},
      {"sub", difference},
      {"subtract", difference},
      {"true_divide", quotient},
      {"xlogy", binary_formula<x_log_y>},
  };
}

}  // namespace kiln::pytorch
