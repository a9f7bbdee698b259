// Functions of each element of one tensor.
#include <numbers>
#include "import/pytorch/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/special_functions.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Function;

template <Function kFunction>
Value primitive(Call& call) {
  return map(kFunction, {call.operand()});
}

template <Value (*kFormula)(Value)>
Value formula(Call& call) {
  return kFormula(call.operand());
}

/// Integers are whole already.
template <Value (*kFormula)(Value)>
Value rounding(Call& call) {
  return is_float(call.result_type()) ? kFormula(call.operand()) : call.self();
}

Value round_down(Value x) { return map(kFloor, {x}); }
Value round_up(Value x) { return map(kCeil, {x}); }

Value round_to_decimals(Call& call) {
  return round_decimals(call.operand(), call.integer("decimals", 0), round_half_even);
}

Value sign_of(Value x) { return where(is_nan(x), scalar_like(x, 0), sign(x)); }

Value sinc(Value x) {
  const Value angle = x * std::numbers::pi;
  return where(equal(x, scalar_like(x, 0)), scalar_like(x, 1), map(kSin, {angle}) / angle);
}

Value logit(Call& call) {
  Value x = call.operand();
  if (const double eps = call.real("eps", -1); eps >= 0) {
    const Value low = scalar_like(x, eps);
    x = where(less(x, low), low, minimum(x, 1.0 - low));
  }
  return log(x / (1.0 - x));
}

/// The pole at zero has a sign.
Value signed_digamma(Value x) { return where(equal(x, scalar_like(x, 0)), -1.0 / x, digamma(x)); }

Value nan_to_num(Call& call) {
  const Value x = call.operand();
  const double largest = greatest_finite(call.result_type());
  const Value infinite = where(is_negative(x), call.operand("neginf", -largest), call.operand("posinf", largest));
  const Value replaced = where(is_nan(x), call.operand("nan", 0), infinite);
  return is_float(x.dtype()) ? where(is_finite(x), x, replaced) : x;
}

}  // namespace

Operators unary_operators() {
  return {
      {"abs", primitive<kAbs>},
      {"absolute", primitive<kAbs>},
      {"acos", primitive<kAcos>},
      {"acosh", primitive<kAcosh>},
      {"arccos", primitive<kAcos>},
      {"arcsin", primitive<kAsin>},
      {"arctan", primitive<kAtan>},
      {"asin", primitive<kAsin>},
      {"asinh", primitive<kAsinh>},
      {"atan", primitive<kAtan>},
      {"atanh", primitive<kAtanh>},
      {"ceil", rounding<round_up>},
      {"cos", primitive<kCos>},
      {"cosh", primitive<kCosh>},
      {"deg2rad", [](Call& call) { return call.operand() * (std::numbers::pi / 180); }},
      {"digamma", formula<signed_digamma>},
      {"erf", primitive<kErf>},
      {"erfc", formula<erfc>},
      {"erfinv", formula<erfinv>},
      {"exp", primitive<kExp>},
      {"exp2", [](Call& call) { return map(kPow, {scalar_like(call.operand(), 2), call.operand()}); }},
      {"expm1", primitive<kExpm1>},
      {"floor", rounding<round_down>},
      {"frac", [](Call& call) { return call.operand() - truncate(call.operand()); }},
      {"lgamma", formula<lgamma>},
      {"log", primitive<kLog>},
      {"log10", formula<ops::log10>},
      {"log1p", primitive<kLog1p>},
      {"log2", formula<ops::log2>},
      {"logit", logit},
      {"nan_to_num", nan_to_num},
      {"neg", primitive<kNeg>},
      {"negative", primitive<kNeg>},
      {"rad2deg", [](Call& call) { return call.operand() * (180 / std::numbers::pi); }},
      {"reciprocal", [](Call& call) { return 1.0 / call.operand(); }},
      {"round", round_to_decimals},
      {"rsqrt", [](Call& call) { return 1.0 / sqrt(call.operand()); }},
      {"sgn", formula<sign_of>},
      {"sign", formula<sign_of>},
      {"sin", primitive<kSin>},
      {"sinc", formula<sinc>},
      {"sinh", primitive<kSinh>},
      {"special_erf", primitive<kErf>},
      {"special_expit", formula<sigmoid>},
      {"special_expm1", primitive<kExpm1>},
      {"sqrt", primitive<kSqrt>},
      {"square", [](Call& call) { return call.operand() * call.operand(); }},
      {"tan", primitive<kTan>},
      {"tanh", primitive<kTanh>},
      {"trunc", rounding<ops::truncate>},
  };
}

}  // namespace kiln::pytorch
