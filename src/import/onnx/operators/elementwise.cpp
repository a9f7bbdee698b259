// Arithmetic, comparisons, logic and casts.
#include <cfloat>
#include <cmath>

#include "import/onnx/operators/operators.h"
#include "ops/arithmetic.h"

namespace kiln::onnx {
namespace {

using namespace ops;
using enum Function;

template <Function F>
Value direct(Call& call) {
  return map(F, call.inputs());
}

template <Function F>
Value swapped(Call& call) {
  return map(F, {call.input(1), call.input(0)});
}

template <Function F>
Value variadic(Call& call) {
  const Values inputs = call.inputs();
  Value result = inputs[0];
  for (std::size_t i = 1; i < inputs.size(); ++i) result = map(F, {result, inputs[i]});
  return result;
}

Value modulo(Call& call) { return call.flag("fmod") ? direct<kRem>(call) : floor_mod(call.input(0), call.input(1)); }

Value clip(Call& call) {
  Value x = call.input(0);
  if (call.opset() < 11) return clamp(x, call.real("min", -FLT_MAX), call.real("max", FLT_MAX));
  if (const Value low = call.optional_input(1)) x = maximum(x, as_scalar(low));
  if (const Value high = call.optional_input(2)) x = minimum(x, as_scalar(high));
  return x;
}

Value comparable(Value x) { return is_storage_only(x.dtype()) ? cast(x, DType::kFloat32) : x; }

Value is_infinite(Call& call) {
  const Value x = widened(comparable(call.input(0)));
  // Nothing equals NaN.
  const Value positive = equal(x, scalar_like(x, call.flag("detect_positive", true) ? INFINITY : NAN));
  return map(kOr, {positive, equal(x, scalar_like(x, call.flag("detect_negative", true) ? -INFINITY : NAN))});
}

Value bit_shift(Call& call) {
  return map(call.choice<Function>("direction", {{"LEFT", kShiftLeft}, {"RIGHT", kShiftRight}}), call.inputs());
}

}  // namespace

Operators elementwise_operators() {
  return {
      {"Abs", direct<kAbs>},
      {"Acos", direct<kAcos>},
      {"Acosh", direct<kAcosh>},
      {"Add", direct<kAdd>},
      {"And", direct<kAnd>},
      {"Asin", direct<kAsin>},
      {"Asinh", direct<kAsinh>},
      {"Atan", direct<kAtan>},
      {"Atanh", direct<kAtanh>},
      {"BitShift", bit_shift},
      {"BitwiseAnd", direct<kAnd>},
      {"BitwiseNot", direct<kNot>},
      {"BitwiseOr", direct<kOr>},
      {"BitwiseXor", direct<kXor>},
      {"Ceil", direct<kCeil>},
      {"Clip", clip},
      {"Cos", direct<kCos>},
      {"Cosh", direct<kCosh>},
      {"Div", direct<kDiv>},
      {"Equal", direct<kEqual>},
      {"Erf", direct<kErf>},
      {"Exp", direct<kExp>},
      {"Expm1", direct<kExpm1>},
      {"Floor", direct<kFloor>},
      {"Greater", swapped<kLess>},
      {"GreaterOrEqual", swapped<kLessEqual>},
      {"IsInf", is_infinite},
      {"IsNaN", [](Call& call) { return is_nan(comparable(call.input(0))); }},
      {"Less", direct<kLess>},
      {"LessOrEqual", direct<kLessEqual>},
      {"Log", direct<kLog>},
      {"Log1p", direct<kLog1p>},
      {"Max", variadic<kMax>},
      {"Mean", [](Call& call) { return variadic<kAdd>(call) / call.inputs().size(); }},
      {"Min", variadic<kMin>},
      {"Mod", modulo},
      {"Mul", direct<kMul>},
      {"Neg", direct<kNeg>},
      {"Not", direct<kNot>},
      {"Or", direct<kOr>},
      {"Pow", [](Call& call) { return power(call.input(0), call.input(1)); }},
      {"Reciprocal", [](Call& call) { return 1.0 / call.input(0); }},
      {"Round", direct<kRound>},
      {"Sign", [](Call& call) { return sign(call.input(0)); }},
      {"Sin", direct<kSin>},
      {"Sinh", direct<kSinh>},
      {"Sqrt", direct<kSqrt>},
      {"Sub", direct<kSub>},
      {"Sum", variadic<kAdd>},
      {"Tan", direct<kTan>},
      {"Tanh", direct<kTanh>},
      {"Where", direct<kSelect>},
      {"Xor", direct<kXor>},
  };
}

}  // namespace kiln::onnx
