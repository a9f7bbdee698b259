#include "import/pytorch/numbers.h"

#include <algorithm>
#include <map>

#include "import/refusals.h"
#include "ops/arithmetic.h"
#include "ops/ops.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Function;

Value real_number(Value x) { return cast(x, DType::kFloat64); }
Value whole_number(Value x) { return cast(x, DType::kInt64); }

template <Function kRounding>
Value rounded_number(Value x) {
  return is_float(x.dtype()) ? whole_number(map(kRounding, {x})) : x;
}

template <Function kFunction>
Value real_function(Value x) {
  return map(kFunction, {real_number(x)});
}

const std::map<std::string_view, Value (*)(Value)> kUnary{
    {"abs", abs},
    {"ceil", rounded_number<kCeil>},
    {"floor", rounded_number<kFloor>},
    {"neg", [](Value x) { return -x; }},
    {"pos", [](Value x) { return x; }},
    {"round", rounded_number<kRound>},
    {"sqrt", real_function<kSqrt>},
    {"_sym_sqrt", real_function<kSqrt>},
    {"sym_sqrt", real_function<kSqrt>},
    {"sym_float", real_number},
    {"sym_int", whole_number},
    {"sym_not", [](Value x) { return equal(x, scalar_like(x, 0)); }},
    {"trunc", whole_number},
};

/// Each takes any number of operands, from the left.
const std::map<std::string_view, Value (*)(Value, Value)> kBinary{
    {"add", [](Value a, Value b) { return a + b; }},
    {"sym_sum", [](Value a, Value b) { return a + b; }},
    {"sub", [](Value a, Value b) { return a - b; }},
    {"mul", [](Value a, Value b) { return a * b; }},
    {"truediv", [](Value a, Value b) { return real_number(a) / real_number(b); }},
    {"floordiv", floor_divide},
    {"mod", floor_mod},
    {"pow", power},
    {"lshift", [](Value a, Value b) { return map(kShiftLeft, {a, b}); }},
    {"rshift", [](Value a, Value b) { return map(kShiftRight, {a, b}); }},
    {"and_", [](Value a, Value b) { return map(kAnd, {a, b}); }},
    {"or_", [](Value a, Value b) { return map(kOr, {a, b}); }},
    {"sym_min", minimum},
    {"sym_max", maximum},
    {"eq", equal},
    {"ne", [](Value a, Value b) { return map(kNot, {equal(a, b)}); }},
    {"lt", less},
    {"le", less_equal},
    {"gt", [](Value a, Value b) { return less(b, a); }},
    {"ge", [](Value a, Value b) { return less_equal(b, a); }},
};

/// Dimensions round down themselves, which keeps sizes in the form that other operators give them.
std::optional<Dim> on_dimensions(Evaluator& evaluator, std::string_view function, const Values& operands) {
  if (operands.size() != 2 || (function != "floordiv" && function != "mod" && function != "pow")) return std::nullopt;
  const std::optional<Shape> a = evaluator.known_dims(operands[0]);
  const std::optional<Shape> b = evaluator.known_dims(operands[1]);
  if (!a || !b || b->at(0) == 0 || !provably_at_most(0, b->at(0))) return std::nullopt;
  if (function != "pow") return (function == "mod" ? mod : floor_div)(a->at(0), b->at(0));
  constexpr int kHighestPower = 4;
  if (!b->at(0).is_constant() || b->at(0).value() > kHighestPower) return std::nullopt;
  return product(Shape(b->at(0).value(), a->at(0)));
}

}  // namespace

DType type_of_number(const Datum& number) {
  return number.is(Datum::Kind::kFlag) ? DType::kBool : number.is(Datum::Kind::kReal) ? DType::kFloat64 : DType::kInt64;
}

Value number_as(Graph& graph, const Datum& number, DType dtype) {
  if (number.is(Datum::Kind::kReal)) return scalar(graph, dtype, number.real());
  return constant(graph, Tensor::of_integers(dtype, {}, Ints{number.integer()}));
}

Value calculate(Evaluator& evaluator, std::string_view function, Values operands) {
  if (operands.empty() || std::ranges::any_of(operands, &Value::rank)) throw unknown_operator();
  if (function == "sym_ite" && operands.size() == 3) {
    return where(cast(operands[0], DType::kBool), operands[1], cast(operands[2], operands[1].dtype()));
  }
  const bool has_float = std::ranges::any_of(operands, is_float, &Value::dtype);
  const bool is_logical = (function == "and_" || function == "or_") && operands[0].dtype() == DType::kBool;
  for (Value& x : operands) x = cast(x, has_float ? DType::kFloat64 : is_logical ? DType::kBool : DType::kInt64);
  if (kUnary.contains(function) && operands.size() == 1) return kUnary.at(function)(operands[0]);
  if (!kBinary.contains(function)) unsupported("the function ", quote(function), " is not supported on numbers");
  if (const auto known = on_dimensions(evaluator, function, operands)) return dimension(operands[0].graph(), *known);
  Value result = operands[0];
  for (std::size_t i = 1; i < operands.size(); ++i) result = kBinary.at(function)(result, operands[i]);
  return result;
}

}  // namespace kiln::pytorch
