// Arithmetic, comparisons and conversions.
#include <numeric>

#include "import/keras/operations/arguments.h"
#include "ops/arithmetic.h"
#include "ops/gradients.h"
#include "ops/special_functions.h"

namespace kiln::keras {
namespace {

using namespace ops;
using enum Function;

template <Function Map>
Value of_number(Call& call) {
  return map(Map, {subject(call)});
}

template <Function Map>
Value of_float(Call& call) {
  return map(Map, {float_subject(call)});
}

template <Value (*Formula)(Value)>
Value formula_of_float(Call& call) {
  return Formula(float_subject(call));
}

template <Function Map>
Value of_pair(Call& call) {
  return map(Map, operand_pair(call));
}

template <Function Map>
Value of_swapped_pair(Call& call) {
  const Values pair = operand_pair(call);
  return map(Map, {pair[1], pair[0]});
}

template <Value (*Formula)(Value, Value)>
Value formula_of_pair(Call& call) {
  const Values pair = operand_pair(call);
  return Formula(pair[0], pair[1]);
}

template <Function Map>
Value logical(Call& call) {
  const Values pair = operand_pair(call);
  return map(Map, {cast(pair[0], DType::kBool), cast(pair[1], DType::kBool)});
}

Value squared(Value x) { return x * x; }
Value squared_difference(Value a, Value b) { return squared(a - b); }
Value unequal(Value a, Value b) { return map(kNot, {equal(a, b)}); }
Value inverse_root(Value x) { return 1.0 / sqrt(x); }
Value reciprocal(Value x) { return 1.0 / x; }

Value quotient_or_zero(Value a, Value b) {
  const Value zero = scalar_like(a, 0);
  const Value quotient = a / b;
  return where(equal(b, zero), zero, quotient);
}

Value true_divide(Call& call) {
  const Values pair = operand_pair(call);
  DType dtype = pair[0].dtype();
  if (!is_float(dtype)) dtype = call.is_keras2() && size_of(dtype) > 2 ? DType::kFloat64 : DType::kFloat32;
  const Value dividend = cast(pair[0], dtype);
  return dividend / cast(pair[1], dtype);
}

Value rounded(Call& call) { return round_decimals(subject(call), call.integer("decimals", 0), round_half_even); }

Value clipped(Call& call) {
  const Values operands = promoted(call, {call.argument(0, {"x"}), call.argument(1, {"x_min", "clip_value_min"}),
                                          call.argument(2, {"x_max", "clip_value_max"})});
  return minimum(maximum(operands[0], operands[1]), operands[2]);
}

Value chosen(Call& call) {
  const Value condition = cast(as_tensor(call, call.argument(0, {"condition"})), DType::kBool);
  const Datum::List choices{call.argument(1, {"x1", "x"}), call.argument(2, {"x2", "y"})};
  if (choices[0].is_null()) unsupported("a condition alone is not supported");
  const Values values = promoted(call, choices);
  // The first version takes a vector to be about rows.
  const bool by_rows = call.layer().type == "tf.compat.v1.where";
  return where(by_rows ? spread_mask(condition, values[0]) : condition, values[0], values[1]);
}

Value sum_of_list(Call& call) {
  const Values terms = operand_list(call);
  return std::accumulate(terms.begin() + 1, terms.end(), terms[0]);
}

Value with_type(Call& call) {
  call.ignore({"dtype_hint", "sparse", "ragged"});
  const Value x = subject(call);
  return cast(x, dtype_argument(call, "dtype", x.dtype()));
}

template <int Fill>
Value filled_like(Call& call) {
  call.ignore({"optimize", "layout"});
  return full(call.graph(), with_type(call).type(), Fill);
}

Value unchanged(Call& call) { return as_tensor(call, call.argument(0, {"x", "variable"})); }

Value add_bias(Call& call) {
  call.choice<bool>("data_format", {{"NHWC", true}});
  return of_pair<kAdd>(call);
}

}  // namespace

LayerClasses elementwise_operations() {
  return {
      {"abs", of_number<kAbs>},
      {"absolute", of_number<kAbs>},
      {"add", of_pair<kAdd>},
      {"add_n", sum_of_list},
      {"arccos", of_float<kAcos>},
      {"arcsin", of_float<kAsin>},
      {"arctan", of_float<kAtan>},
      {"arctan2", formula_of_pair<atan2>},
      {"atan", of_float<kAtan>},
      {"bias_add", add_bias},
      {"cast", with_type},
      {"ceil", of_float<kCeil>},
      {"clip", clipped},
      {"clip_by_value", clipped},
      {"convert_to_tensor", with_type},
      {"copy", unchanged},
      {"cos", of_float<kCos>},
      {"cosh", of_float<kCosh>},
      {"divide", true_divide},
      {"divide_no_nan", formula_of_pair<quotient_or_zero>},
      {"equal", of_pair<kEqual>},
      {"erf", of_float<kErf>},
      {"exp", of_float<kExp>},
      {"expm1", of_float<kExpm1>},
      {"floor", of_float<kFloor>},
      {"floor_div", formula_of_pair<floor_divide>},
      {"floor_divide", formula_of_pair<floor_divide>},
      {"floordiv", formula_of_pair<floor_divide>},
      {"floormod", formula_of_pair<floor_mod>},
      {"greater", of_swapped_pair<kLess>},
      {"greater_equal", of_swapped_pair<kLessEqual>},
      {"identity", unchanged},
      {"is_nan", formula_of_float<is_nan>},
      {"isnan", formula_of_float<is_nan>},
      {"less", of_pair<kLess>},
      {"less_equal", of_pair<kLessEqual>},
      {"log", of_float<kLog>},
      {"log10", formula_of_float<ops::log10>},
      {"log1p", of_float<kLog1p>},
      {"log2", formula_of_float<ops::log2>},
      {"logical_and", logical<kAnd>},
      {"logical_not", [](Call& call) { return map(kNot, {cast(subject(call), DType::kBool)}); }},
      {"logical_or", logical<kOr>},
      {"logical_xor", logical<kXor>},
      {"maximum", of_pair<kMax>},
      {"minimum", of_pair<kMin>},
      {"mod", formula_of_pair<floor_mod>},
      {"multiply", of_pair<kMul>},
      {"negative", of_number<kNeg>},
      {"not_equal", formula_of_pair<unequal>},
      {"ones_like", filled_like<1>},
      {"pow", formula_of_pair<power>},
      {"power", formula_of_pair<power>},
      {"reciprocal", formula_of_float<reciprocal>},
      {"round", rounded},
      {"rsqrt", formula_of_float<inverse_root>},
      {"sign", [](Call& call) { return sign(subject(call)); }},
      {"sin", of_float<kSin>},
      {"sinh", of_float<kSinh>},
      {"sqrt", of_float<kSqrt>},
      {"square", [](Call& call) { return squared(subject(call)); }},
      {"squared_difference", formula_of_pair<squared_difference>},
      {"stop_gradient", [](Call& call) { return stop_gradient(unchanged(call)); }},
      {"subtract", of_pair<kSub>},
      {"tan", of_float<kTan>},
      {"tanh", of_float<kTanh>},
      {"true_divide", true_divide},
      {"truediv", true_divide},
      {"where", chosen},
      {"zeros_like", filled_like<0>},
  };
}

}  // namespace kiln::keras
