// Comparisons, operations on bools and bits, and choosing by a mask.
#include <cmath>
#include "import/pytorch/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/lookups.h"
#include "ops/special_functions.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Function;

Value negated(Value x) { return map(kNot, {x}); }

/// Two arguments in their common type. Bools become integers, which have an order.
Values comparable(Call& call, std::string_view a, std::string_view b) {
  const DType common = call.common_type(a, b);
  const DType ordered = common == DType::kBool ? DType::kUint8 : common;
  return {call.tensor_as(a, ordered), call.tensor_as(b, ordered)};
}

template <Function kFunction>
Value compared(Call& call) {
  return map(kFunction, comparable(call, "self", "other"));
}

template <Function kFunction>
Value compared_backwards(Call& call) {
  return map(kFunction, comparable(call, "other", "self"));
}

Value unequal(Call& call) { return negated(compared<kEqual>(call)); }

template <Function kFunction>
Value logical(Call& call) {
  return map(kFunction, {call.tensor_as("self", DType::kBool), call.tensor_as("other", DType::kBool)});
}

template <Function kFunction>
Value bitwise(Call& call) {
  return map(kFunction, {call.tensor_as("self", call.result_type()), call.tensor_as("other", call.result_type())});
}

/// An integer is classed as the float that it converts to.
template <Value (*kTest)(Value)>
Value classified(Call& call) {
  const Value x = call.self();
  return kTest(cast(x, x.dtype() == DType::kFloat64 ? x.dtype() : DType::kFloat32));
}

template <int kSign>
Value is_infinity(Value x) {
  return equal(x, scalar_like(x, kSign * INFINITY));
}

Value are_close(Call& call) {
  const Value a = cast(call.self(), DType::kFloat64);
  const Value b = cast(call.tensor("other"), DType::kFloat64);
  const Value relative = call.tensor_as("rtol", a.dtype(), 1e-5);
  return is_close(a, b, relative, call.tensor_as("atol", a.dtype(), 1e-8), call.flag("equal_nan"));
}

Value is_among(Call& call) {
  call.ignore("assume_unique");
  const Values both = comparable(call, call.has("element") ? "element" : "elements",
                                 call.has("test_element") ? "test_element" : "test_elements");
  const Value found = reduce(kOr, equal(expand_dims(both[0], {-1}), flattened(both[1])), {-1});
  return call.flag("invert") ? negated(found) : found;
}

/// A vector for each axis: where the elements are that are not zero.
Values places_of(Value x) {
  const Value places = nonzero(x.rank() == 0 ? flattened(x) : x);
  Values vectors;
  for (std::int64_t axis = 0; axis < places.dim(0).value(); ++axis)
    vectors.push_back(squeeze(slice_axis(places, 0, axis, 1), {0}));
  return vectors;
}

Values chosen(Call& call) {
  const Value condition = call.tensor_as("condition", DType::kBool);
  if (!call.has("self")) return places_of(condition);
  return {where(condition, call.tensor_as("self", call.result_type()), call.tensor_as("other", call.result_type()))};
}

Value masked_fill(Call& call) {
  return where(call.tensor_as("mask", DType::kBool), call.tensor_as("value", call.result_type()), call.self());
}

template <Triangle kKept>
Value triangular(Call& call) {
  return triangle(call.self(), kKept, call.tensor_as("diagonal", DType::kInt64, 0));
}

}  // namespace

Operators logic_operators() {
  return {
      {"__and__", bitwise<kAnd>},
      {"__lshift__", bitwise<kShiftLeft>},
      {"__or__", bitwise<kOr>},
      {"__rshift__", bitwise<kShiftRight>},
      {"__xor__", bitwise<kXor>},
      {"argwhere", [](Call& call) { return transpose(nonzero(call.self()), {1, 0}); }},
      {"bitwise_and", bitwise<kAnd>},
      {"bitwise_left_shift", bitwise<kShiftLeft>},
      {"bitwise_not", [](Call& call) { return negated(call.self()); }},
      {"bitwise_or", bitwise<kOr>},
      {"bitwise_right_shift", bitwise<kShiftRight>},
      {"bitwise_xor", bitwise<kXor>},
      {"eq", compared<kEqual>},
      {"ge", compared_backwards<kLessEqual>},
      {"greater", compared_backwards<kLess>},
      {"greater_equal", compared_backwards<kLessEqual>},
      {"gt", compared_backwards<kLess>},
      {"isclose", are_close},
      {"isfinite", classified<is_finite>},
      {"isin", is_among},
      {"isinf", classified<is_infinite>},
      {"isnan", classified<is_nan>},
      {"isneginf", classified<is_infinity<-1>>},
      {"isposinf", classified<is_infinity<1>>},
      {"le", compared<kLessEqual>},
      {"less", compared<kLess>},
      {"less_equal", compared<kLessEqual>},
      {"logical_and", logical<kAnd>},
      {"logical_not", [](Call& call) { return negated(call.tensor_as("self", DType::kBool)); }},
      {"logical_or", logical<kOr>},
      {"logical_xor", logical<kXor>},
      {"lt", compared<kLess>},
      {"masked_fill", masked_fill},
      {"ne", unequal},
      {"nonzero", [](Call& call) { return transpose(nonzero(call.self()), {1, 0}); }},
      {"nonzero_numpy", [](Call& call) { return places_of(call.self()); }},
      {"not_equal", unequal},
      {"signbit", classified<sign_bit>},
      {"tril", triangular<Triangle::kLower>},
      {"triu", triangular<Triangle::kUpper>},
      {"where", chosen},
  };
}

}  // namespace kiln::pytorch
