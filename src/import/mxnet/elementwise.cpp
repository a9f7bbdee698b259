// Functions of elements, and reductions. A truth is a number, in the type of the operand.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "import/mxnet/operators.h"
#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/special_functions.h"

namespace kiln::mxnet {
namespace {

using namespace network;
using namespace ops;
using enum Function;

template <Function function>
Value of_pair(Value a, Value b) {
  return map(function, {a, b});
}

template <Function function>
Value of_truths(Value a, Value b) {
  return map(function, {cast(a, DType::kBool), cast(b, DType::kBool)});
}

/// The second operand is an input, or the attribute "scalar".
template <Value (*function)(Value, Value), bool is_reversed = false>
Value binary(Call& call) {
  const Value a = call.input(0);
  const Value b = call.has("scalar") ? scalar_like(a, call.real("scalar")) : call.input(1);
  call.ignore("is_int");
  return cast(is_reversed ? function(b, a) : function(a, b), a.dtype());
}

Value modulus(Value a, Value b) { return where(equal(b, scalar_like(b, 0)), scalar_like(a, 0), floor_mod(a, b)); }
Value cube_root(Value x) { return copy_sign(power(abs(x), scalar_like(x, 1.0 / 3)), x); }
/// A half goes down.
Value nearest(Value x) {
  return where(less_equal(x - map(kFloor, {x}), map(kCeil, {x}) - x), map(kFloor, {x}), map(kCeil, {x}));
}

Value smooth_l1(Call& call) {
  const Value x = call.input(0);
  const double square = call.real("scalar") * call.real("scalar");
  return where(less(abs(x), scalar_like(x, 1 / square)), x * x * (square / 2), abs(x) - 0.5 / square);
}

/// The condition has the shape of the others, or one element for each of their rows.
Value choose(Call& call) {
  return where(aligned_at(cast(call.input(0), DType::kBool), call.input(1), 0), call.input(1), call.input(2));
}

/// MXNet has no scalars.
Value at_least_a_vector(Value x) { return with_rank(x, 1); }

Ints reduced_axes(Call& call) {
  const std::int64_t rank = call.input(0).rank();
  const Ints named = normalize_axes(call.all_integers("axis"), rank);
  const bool excludes = call.flag("exclude");
  Ints axes = axes_between(0, rank);
  if (!named.empty())
    std::erase_if(axes, [&](std::int64_t axis) { return (std::ranges::count(named, axis) > 0) == excludes; });
  return axes;
}

KeepDims keeps(Call& call) { return call.flag("keepdims") ? kKeepDims : kDropDims; }

template <Function combiner>
Value reduction(Call& call) {
  return at_least_a_vector(reduce(combiner, call.input(0), reduced_axes(call), keeps(call)));
}

template <Function which>
Value arg_reduction(Call& call) {
  const Value x = call.has("axis")
                      ? call.input(0)
                      : with_rank(flattened(call.input(0)), call.flag("keepdims") ? call.input(0).rank() : 1);
  const std::int64_t axis = call.axis("axis", x, -1);
  const Value positions = cast(arg_extremum(which, x, axis), x.dtype());
  return call.flag("keepdims") ? positions : at_least_a_vector(squeeze(positions, {axis}));
}

/// To the widest of their types, or the narrowest.
Values cast_alike(Call& call) {
  Values all = call.inputs();
  call.ignore("num_outputs");
  const auto width = [sign = call.flag("cast_narrow") ? -1 : 1](Value x) { return sign * size_of(x.dtype()); };
  DType dtype = call.input(0).dtype();
  if (all.size() > 1) dtype = std::ranges::max(all, {}, width).dtype();
  for (Value& x : all) x = cast(x, dtype);
  return all;
}

}  // namespace

DType type_of(Call& call, DType fallback, std::string_view name) {
  if (!call.has(name)) return fallback;
  const std::optional<DType> dtype = parse_dtype(call.text(name));
  if (!dtype) unsupported("the type ", quote(call.text(name)), " is not supported");
  return *dtype;
}

Rows arithmetic_operators() {
  return {
      {"add", binary<of_pair<kAdd>>},
      {"plus", binary<of_pair<kAdd>>},
      {"sub", binary<of_pair<kSub>>},
      {"minus", binary<of_pair<kSub>>},
      {"rminus", binary<of_pair<kSub>, true>},
      {"mul", binary<of_pair<kMul>>},
      {"div", binary<of_pair<kDiv>>},
      {"rdiv", binary<of_pair<kDiv>, true>},
      {"mod", binary<modulus>},
      {"rmod", binary<modulus, true>},
      {"power", binary<power>},
      {"rpower", binary<power, true>},
      {"maximum", binary<maximum>},
      {"minimum", binary<minimum>},
      {"hypot", binary<ops::hypot>},
      {"equal", binary<equal>},
      {"notequal", binary<not_equal>},
      {"greater", binary<greater>},
      {"greaterequal", binary<greater_equal>},
      {"lesser", binary<less>},
      {"lesserequal", binary<less_equal>},
      {"logicaland", binary<of_truths<kAnd>>},
      {"logicalor", binary<of_truths<kOr>>},
      {"logicalxor", binary<of_truths<kXor>>},
      {"logicalnot",
       [](Call& call) { return cast(map(kNot, {cast(call.input(0), DType::kBool)}), call.input(0).dtype()); }},
      {"addn", folded<kAdd>},
      {"elementwisesum", folded<kAdd>},
  };
}

Rows elementwise_operators() {
  return {
      {"negative", mapped<kNeg>},
      {"abs", mapped<kAbs>},
      {"sign", applied<sign>},
      {"sqrt", mapped<kSqrt>},
      {"rsqrt", applied<inverse_root>},
      {"cbrt", applied<cube_root>},
      {"rcbrt", [](Call& call) { return reciprocal(cube_root(call.input(0))); }},
      {"square", applied<squared>},
      {"reciprocal", applied<reciprocal>},
      {"exp", mapped<kExp>},
      {"expm1", mapped<kExpm1>},
      {"log", mapped<kLog>},
      {"log1p", mapped<kLog1p>},
      {"log2", applied<ops::log2>},
      {"log10", applied<ops::log10>},
      {"floor", mapped<kFloor>},
      {"ceil", mapped<kCeil>},
      {"round", applied<round_half_away>},
      {"rint", applied<nearest>},
      {"trunc", applied<ops::truncate>},
      {"fix", applied<ops::truncate>},
      {"sin", mapped<kSin>},
      {"cos", mapped<kCos>},
      {"tan", mapped<kTan>},
      {"arcsin", mapped<kAsin>},
      {"arccos", mapped<kAcos>},
      {"arctan", mapped<kAtan>},
      {"sinh", mapped<kSinh>},
      {"cosh", mapped<kCosh>},
      {"tanh", mapped<kTanh>},
      {"arcsinh", mapped<kAsinh>},
      {"arccosh", mapped<kAcosh>},
      {"arctanh", mapped<kAtanh>},
      {"erf", mapped<kErf>},
      {"erfinv", applied<erfinv>},
      {"gammaln", applied<ops::lgamma>},
      {"degrees", [](Call& call) { return call.input(0) * (180 / std::numbers::pi); }},
      {"radians", [](Call& call) { return call.input(0) * (std::numbers::pi / 180); }},
      {"relu", applied<relu>},
      {"sigmoid", applied<sigmoid>},
      {"softsign", applied<softsign>},
      {"hardsigmoid",
       [](Call& call) { return hard_sigmoid(call.input(0), call.real("alpha", 0.2), call.real("beta", 0.5)); }},
      {"clip", [](Call& call) { return clamp(call.input(0), call.real("a_min"), call.real("a_max")); }},
      {"smoothl1", smooth_l1},
      {"where", choose},
      {"cast", [](Call& call) { return cast(call.input(0), type_of(call, DType::kFloat32)); }},
      {"ampcast", [](Call& call) { return cast(call.input(0), type_of(call, DType::kFloat32)); }},
      {"ampmulticast", cast_alike},
      {"copy", identity},
      {"blockgrad", identity},
      {"sum", reduction<kAdd>},
      {"prod", reduction<kMul>},
      {"max", reduction<kMax>},
      {"min", reduction<kMin>},
      {"mean", [](Call& call) { return at_least_a_vector(mean(call.input(0), reduced_axes(call), keeps(call))); }},
      {"norm",
       [](Call& call) {
         return at_least_a_vector(vector_norm(call.input(0), call.integer("ord", 2), reduced_axes(call), keeps(call)));
       }},
      {"argmax", arg_reduction<kMax>},
      {"argmin", arg_reduction<kMin>},
  };
}

}  // namespace kiln::mxnet
