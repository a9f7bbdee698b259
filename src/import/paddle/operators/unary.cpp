// Functions of each element of one tensor.

#include "import/paddle/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/special_functions.h"

namespace kiln::paddle {
namespace {

using namespace ops;

/// Integers give float32.
Value real_input(Call& call) {
  return is_float(call.input(0).dtype()) ? call.input(0) : cast(call.input(0), DType::kFloat32);
}

template <Function kFunction>
Value primitive(Call& call) {
  return map(kFunction, {real_input(call)});
}

template <Value (*kFormula)(Value)>
Value of_reals(Call& call) {
  const Value x = real_input(call);
  return cast(kFormula(widened(x)), x.dtype());
}

template <Value (*kTest)(Value)>
Value test_reals(Call& call) {
  return kTest(real_input(call));
}

template <Function kRounding>
Value to_whole(Call& call) {
  return is_float(call.input(0).dtype()) ? map(kRounding, {call.input(0)}) : call.input(0);
}

Value inverse_of(Value x) { return 1.0 / x; }
Value inverse_root(Value x) { return 1.0 / sqrt(x); }

Value rounded(Call& call) {
  return round_decimals(call.input(0), call.integer("decimals", 0),
                        call.is_legacy() ? round_half_away : round_half_even);
}

/// It ends every output of an old model, where it changes nothing.
Value scale_and_shift(Call& call) {
  const Value given = call.input(0);
  const Value x = cast(given, compute_type(given.dtype()));
  const Value factor = call.number(1, "scale", x.dtype(), 1);
  const double bias = call.real("bias", 0);
  const auto scaled = [&](Value y) { return uniform_value(factor) == 1 ? y : y * factor; };
  const auto shifted = [&](Value y) { return bias == 0 ? y : y + bias; };
  const Value y = call.flag("bias_after_scale", true) ? shifted(scaled(x)) : scaled(shifted(x));
  return y == x ? given : cast(y, given.dtype());
}

Value clip(Call& call) {
  const Value x = call.input(0);
  return minimum(maximum(x, call.number(1, "min", x.dtype())), call.number(2, "max", x.dtype()));
}

Value logit(Call& call) {
  const double margin = call.real("eps", 1e-6);
  const Value x = margin == 0 ? call.input(0) : clamp(call.input(0), margin, 1 - margin);
  return log(x / (1.0 - x));
}

Value raise_to(Call& call) {
  const Value x = call.input(0);
  return power(x, call.number(1, "y", x.dtype(), 1));
}

}  // namespace

Operators unary_operators() {
  using enum Function;
  return {
      {"abs", [](Call& call) { return abs(call.input(0)); }},
      {"acos", primitive<kAcos>},
      {"acosh", primitive<kAcosh>},
      {"asin", primitive<kAsin>},
      {"asinh", primitive<kAsinh>},
      {"atan", primitive<kAtan>},
      {"atanh", primitive<kAtanh>},
      {"bitwise_not", [](Call& call) { return map(kNot, {call.input(0)}); }},
      {"cast", [](Call& call) { return cast(call.input(0), call.dtype("dtype")); }},
      {"ceil", to_whole<kCeil>},
      {"clip", clip},
      {"cos", primitive<kCos>},
      {"cosh", primitive<kCosh>},
      {"digamma", of_reals<digamma>},
      {"erf", primitive<kErf>},
      {"erfinv", of_reals<erfinv>},
      {"exp", primitive<kExp>},
      {"expm1", primitive<kExpm1>},
      {"floor", to_whole<kFloor>},
      {"increment", [](Call& call) { return call.input(0) + call.real("value", 1); }},
      {"isfinite", test_reals<is_finite>},
      {"isinf", test_reals<is_infinite>},
      {"isnan", test_reals<is_nan>},
      {"lgamma", of_reals<lgamma>},
      {"log", primitive<kLog>},
      {"log10", of_reals<ops::log10>},
      {"log1p", primitive<kLog1p>},
      {"log2", of_reals<ops::log2>},
      {"logical_not", [](Call& call) { return map(kNot, {cast(call.input(0), DType::kBool)}); }},
      {"logit", logit},
      {"pow", raise_to},
      {"reciprocal", of_reals<inverse_of>},
      {"round", rounded},
      {"rsqrt", of_reals<inverse_root>},
      {"scale", scale_and_shift},
      {"sign", [](Call& call) { return sign(call.input(0)); }},
      {"sin", primitive<kSin>},
      {"sinh", primitive<kSinh>},
      {"sqrt", primitive<kSqrt>},
      {"square", [](Call& call) { return call.input(0) * call.input(0); }},
      {"tan", primitive<kTan>},
      {"tanh", primitive<kTanh>},
      {"trunc", [](Call& call) { return ops::truncate(call.input(0)); }},
  };
}

}  // namespace kiln::paddle
