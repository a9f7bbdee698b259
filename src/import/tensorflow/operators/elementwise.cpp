// Arithmetic, comparisons, logic and casts.
#include <numbers>

#include "import/tensorflow/invocation.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/reinterpret.h"
#include "ops/requirements.h"
#include "ops/special_functions.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

template <Function kFunction>
Value direct(Call& call) {
  return map(kFunction, call.inputs());
}

template <Function kFunction>
Value swapped(Call& call) {
  return map(kFunction, {call.input(1), call.input(0)});
}

template <Function kFunction>
Value whole_number(Call& call) {
  return is_float(call.input(0).dtype()) ? direct<kFunction>(call) : call.input(0);
}

Value add_all(Call& call) {
  call.ignore("shape");
  Value total;
  for (const Value& term : call.inputs()) total = total ? total + term : term;
  return total;
}

Value square(Value x) { return x * x; }
Value squared_difference(Value a, Value b) { return square(a - b); }
Value reciprocal(Value x) { return 1.0 / x; }

Value truncated_quotient(Value a, Value b) { return truncate(a / b); }

/// `result`, but zero wherever `guard` is, whatever else the formula would make of it.
Value zero_with(Value guard, Value result) { return where(cast(guard, DType::kBool), result, scalar_like(result, 0)); }

Value normal_quantile(Value x) {
  return cast(erfinv(cast(x, DType::kFloat64) * 2 - 1) * std::numbers::sqrt2, x.dtype());
}

bool can_broadcast(Value a, Value b) {
  for (std::int64_t axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    const Shape pair{a.dim(axis), b.dim(axis)};
    if (is_static(pair) && pair[0] != pair[1] && pair[0] != 1 && pair[1] != 1) return false;
  }
  return true;
}

Value are_equal(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  if (!call.flag("incompatible_shape_error", true) && !can_broadcast(a, b))
    return scalar(call.graph(), DType::kBool, 0);
  return equal(a, b);
}

Value are_close(Call& call) {
  const Value distance = abs(call.input(0) - call.input(1));
  return less(distance, scalar_like(distance, call.real("tolerance", 1e-5)));
}

/// The first version, in which a vector of conditions chooses whole rows.
Value select_rows(Call& call) {
  Value condition = call.input(0);
  if (condition.rank() == 1 && call.input(1).rank() > 1) condition = along_axis(condition, call.input(1), 0);
  return where(condition, call.input(1), call.input(2));
}

template <Function kDirection>
Value shift_bits(Call& call) {
  return map(kDirection, {call.input(0), clamp(call.input(1), 0, bits_of(call.input(0).dtype()) - 1)});
}

Value count_set_bits(Value x) {
  const Value offsets = cast(iota(x.graph(), bits_of(x.dtype())), x.dtype());
  const Value shifted = map(kShiftRight, {expand_dims(x, {-1}), offsets});
  return sum(cast(map(kAnd, {shifted, scalar_like(x, 1)}), DType::kUint8), {-1});
}

Value convert_type(Call& call) {
  if (call.flag("Truncate")) unsupported("a cast that truncates the mantissa is not supported");
  return cast(call.input(0), call.dtype("DstT"));
}

Value check_numerics(Call& call) {
  require_all(is_finite(call.input(0)), {"a tensor has an infinity or a NaN: ", quote(call.text("message", ""))});
  return call.input(0);
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"Abs", direct<kAbs>},
      {"AccumulateNV2", add_all},
      {"Acos", direct<kAcos>},
      {"Acosh", direct<kAcosh>},
      {"Add", direct<kAdd>},
      {"AddN", add_all},
      {"AddV2", direct<kAdd>},
      {"Asin", direct<kAsin>},
      {"Asinh", direct<kAsinh>},
      {"Atan", direct<kAtan>},
      {"Atan2", binary<atan2>},
      {"Atanh", direct<kAtanh>},
      {"Ceil", whole_number<kCeil>},
      {"ClipByValue", [](Call& call) { return maximum(minimum(call.input(0), call.input(2)), call.input(1)); }},
      {"Cos", direct<kCos>},
      {"Cosh", direct<kCosh>},
      {"Digamma", unary<digamma>},
      {"Div", direct<kDiv>},
      {"DivNoNan", [](Call& call) { return zero_with(call.input(1), direct<kDiv>(call)); }},
      {"Erf", direct<kErf>},
      {"Erfc", unary<erfc>},
      {"Erfinv", unary<erfinv>},
      {"Exp", direct<kExp>},
      {"Expm1", direct<kExpm1>},
      {"Floor", whole_number<kFloor>},
      {"FloorDiv", binary<floor_divide>},
      {"FloorMod", binary<floor_mod>},
      {"Inv", unary<reciprocal>},
      {"Lgamma", unary<lgamma>},
      {"Log", direct<kLog>},
      {"Log1p", direct<kLog1p>},
      {"Maximum", direct<kMax>},
      {"Minimum", direct<kMin>},
      {"Mod", direct<kRem>},
      {"Mul", direct<kMul>},
      {"MulNoNan", [](Call& call) { return zero_with(call.input(1), direct<kMul>(call)); }},
      {"Ndtri", unary<normal_quantile>},
      {"Neg", direct<kNeg>},
      {"Pow", binary<power>},
      {"RealDiv", direct<kDiv>},
      {"Reciprocal", unary<reciprocal>},
      {"Rint", whole_number<kRound>},
      {"Round", whole_number<kRound>},
      {"Rsqrt", [](Call& call) { return 1.0 / sqrt(call.input(0)); }},
      {"Sign", unary<sign>},
      {"Sin", direct<kSin>},
      {"Sinh", direct<kSinh>},
      {"Sqrt", direct<kSqrt>},
      {"Square", unary<square>},
      {"SquaredDifference", binary<squared_difference>},
      {"Sub", direct<kSub>},
      {"Tan", direct<kTan>},
      {"Tanh", direct<kTanh>},
      {"TruncateDiv", binary<truncated_quotient>},
      {"TruncateMod", direct<kRem>},
      {"Xdivy", [](Call& call) { return zero_with(call.input(0), direct<kDiv>(call)); }},
      {"Xlog1py", [](Call& call) { return zero_with(call.input(0), call.input(0) * map(kLog1p, {call.input(1)})); }},
      {"Xlogy", [](Call& call) { return zero_with(call.input(0), call.input(0) * log(call.input(1))); }},
  };
}

Operators logic_operators() {
  return {
      {"ApproximateEqual", are_close},
      {"Bitcast", [](Call& call) { return reinterpret(call.input(0), call.dtype("type")); }},
      {"BitwiseAnd", direct<kAnd>},
      {"BitwiseOr", direct<kOr>},
      {"BitwiseXor", direct<kXor>},
      {"Cast", convert_type},
      {"CheckNumerics", check_numerics},
      {"CheckNumericsV2", check_numerics},
      {"Equal", are_equal},
      {"Greater", swapped<kLess>},
      {"GreaterEqual", swapped<kLessEqual>},
      {"Invert", direct<kNot>},
      {"IsFinite", unary<is_finite>},
      {"IsInf", unary<is_infinite>},
      {"IsNan", unary<is_nan>},
      {"LeftShift", shift_bits<kShiftLeft>},
      {"Less", direct<kLess>},
      {"LessEqual", direct<kLessEqual>},
      {"LogicalAnd", direct<kAnd>},
      {"LogicalNot", direct<kNot>},
      {"LogicalOr", direct<kOr>},
      {"NotEqual", [](Call& call) { return map(kNot, {are_equal(call)}); }},
      {"PopulationCount", unary<count_set_bits>},
      {"RightShift", shift_bits<kShiftRight>},
      {"Select", select_rows},
      {"SelectV2", direct<kSelect>},
      {"ToBool", unary<truth_of>},
  };
}

}  // namespace kiln::tensorflow
