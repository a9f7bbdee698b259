// Elementwise arithmetic.
#include "ops/arithmetic.h"

#include <cmath>

#include "ops/gradients.h"
#include "ops/ops.h"
#include "ops/special_functions.h"
#include "trace/library.h"
#include "trace/operands.h"

namespace kiln::trace {
namespace {

using namespace ops;
using enum Function;

/// NumPy's sums and products of bools are their "or" and their "and".
template <Function kOfNumbers, Function kOfBools = kOfNumbers>
Value of_two(Common a, Common b) {
  return map(a.dtype() == DType::kBool ? kOfBools : kOfNumbers, {a, b});
}

/// What `of_dims` gives, if both are sizes and the divisor is positive. Shapes then keep their simplest form.
Value of_sizes(Draft& draft, Value a, Value b, Dim (*of_dims)(const Dim&, const Dim&)) {
  if (a.type() != Type{DType::kInt64, {}} || b.type() != a.type()) return {};
  const std::optional<Shape> dividend = draft.evaluator().known_dims(a);
  const std::optional<Shape> divisor = draft.evaluator().known_dims(b);
  if (!dividend || !divisor || !provably_at_most(1, divisor->at(0))) return {};
  return dimension(draft.graph(), of_dims(dividend->at(0), divisor->at(0)));
}

// A float's agrees with the remainder: 1 // 0.1 is 9, although 1 / 0.1 rounds to 10.
Value floored_quotient(Draft& draft, Common a, Common b) {
  if (const Value size = of_sizes(draft, a, b, floor_div)) return size;
  if (!is_float(a.dtype())) return floor_divide(a, b);
  const Value x = cast(a, compute_type(a.dtype()));
  const Value divisor = cast(b, x.dtype());
  const Value remainder = map(kRem, {x, divisor});
  const Value truncated = map(kRound, {(x - remainder) / divisor});
  const Value floored = where(equal(floor_mod(x, divisor), remainder), truncated, truncated - 1);
  return cast(where(cast(divisor, DType::kBool), floored, x / divisor), a.dtype());
}

Value floored_remainder(Draft& draft, Common a, Common b) {
  const Value size = of_sizes(draft, a, b, mod);
  return size ? size : floor_mod(a, b);
}

/// Between sizes and Python's integers it is Python's, where `2 ** -n` is a float.
Traced raised(Draft& draft, const Operand& base, const Operand& exponent) {
  const Value own = as_tensor(draft, exponent);
  const std::optional<Shape> known = own.rank() == 0 ? draft.evaluator().known_dims(own) : std::nullopt;
  const bool is_fraction = is_weak(base) && is_weak(exponent) && !(known && provably_at_most(0, known->at(0)));
  const NamedArguments arguments{{"a", base}, {"b", exponent}};
  if (is_fraction)
    return *Definition("", "", [](Real a, Real b) { return power(a, b); }).apply(draft, arguments).as<Traced>();
  return *Definition("", "", [](Common a, Common b) { return power(a, b); }).apply(draft, arguments).as<Traced>();
}

Value magnitude(Common x) { return x.dtype() == DType::kBool ? Value(x) : abs(x); }

Value clipped(Common x, std::optional<Common> low, std::optional<Common> high) {
  const Value raised = low ? maximum(x, *low) : Value(x);
  return high ? minimum(raised, *high) : raised;
}

Value finite_numbers(Value x, double nan, std::optional<double> above, std::optional<double> below) {
  if (!is_float(x.dtype())) return x;
  const double greatest = greatest_finite(x.dtype());
  const auto replaced = [](Value y, Value mask, double by) { return where(mask, scalar_like(y, by), y); };
  Value y = replaced(x, is_nan(x), nan);
  y = replaced(y, equal(x, scalar_like(x, INFINITY)), above.value_or(greatest));
  return replaced(y, equal(x, scalar_like(x, -INFINITY)), below.value_or(-greatest));
}

}  // namespace

Section arithmetic_section() {
  return {"Arithmetic",
          "Operands broadcast. Integers wrap, and an integer divided by zero gives zero.",
          {
              {"add(a, b)", "`a + b`.", of_two<kAdd, kOr>},
              {"subtract(a, b)", "`a - b`.", of_two<kSub>},
              {"multiply(a, b)", "`a * b`.", of_two<kMul, kAnd>},
              {"divide(a, b)", "`a / b`, as floats.", [](Real a, Real b) { return a / b; }},
              {"floor_divide(a, b)", "`a // b`: the quotient, rounded down.", floored_quotient},
              {"remainder(a, b)", "`a % b`, which has the sign of `b`.", floored_remainder},
              {"mod(a, b)", "Another name for `remainder`.", floored_remainder},
              {"fmod(a, b)", "The remainder that has the sign of `a`.", of_two<kRem>},
              {"power(a, b)", "`a ** b`. An integer to a negative power is truncated.", raised},
              {"negative(x)", "`-x`.", [](Common x) { return -x; }},
              {"positive(x)", "`+x`.", [](Common x) -> Value { return x; }},
              {"abs(x)", "The magnitude.", magnitude},
              {"absolute(x)", "Another name for `abs`.", magnitude},
              {"sign(x)", "-1, 0 or 1. A NaN stays.", [](Common x) { return sign(x); }},
              {"copysign(a, b)", "The magnitude of `a`, with the sign of `b`.",
               [](Real a, Real b) { return copy_sign(a, b); }},
              {"square(x)", "`x * x`.", [](Common x) { return x * x; }},
              {"reciprocal(x)", "`1 / x`. An integer's is truncated.", [](Common x) { return 1.0 / x; }},
              {"maximum(a, b)", "The greater, or NaN if either is.", of_two<kMax, kOr>},
              {"minimum(a, b)", "The lesser, or NaN if either is.", of_two<kMin, kAnd>},
              {"fmax(a, b)", "The greater, or the one that is not NaN.",
               [](Common a, Common b) { return extremum_of_numbers(kMax, a, b); }},
              {"fmin(a, b)", "The lesser, or the one that is not NaN.",
               [](Common a, Common b) { return extremum_of_numbers(kMin, a, b); }},
              {"clip(x, min=None, max=None)", "`x`, kept from `min` to `max`.", clipped},
              {"floor(x)", "Rounds down.", [](Common x) { return is_float(x.dtype()) ? map(kFloor, {x}) : Value(x); }},
              {"ceil(x)", "Rounds up.", [](Common x) { return is_float(x.dtype()) ? map(kCeil, {x}) : Value(x); }},
              {"trunc(x)", "Rounds towards zero.", [](Common x) { return truncate(x); }},
              {"rint(x)", "Rounds to the nearest whole float. Halves go to the even one.", of_real<round_half_even>},
              {"round(x, decimals=0)", "Rounds to that many digits after the point. Halves go to the even one.",
               [](Common x, std::int64_t decimals) { return round_decimals(x, decimals, round_half_even); }},
              {"stop_gradient(x)", "`x` itself, as a constant to [`kiln.grad`](training.md).", stop_gradient},
              {"nan_to_num(x, *, nan=0.0, posinf=None, neginf=None)",
               "Replaces NaNs and infinities. By default an infinity becomes the greatest finite number of its sign.",
               finite_numbers},
          }};
}

}  // namespace kiln::trace
