// Functions of the elements of several tensors, which broadcast.
#include <cstdlib>

#include "import/paddle/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/promotion.h"
#include "ops/special_functions.h"

namespace kiln::paddle {
namespace {

using namespace ops;

using enum Function;

/// The old `axis` says where in the longer shape the shorter one starts. Its ones may hang over the end.
Value aligned(Value x, std::int64_t rank, std::int64_t axis) {
  if (axis < 0 || x.rank() == rank) return x;
  if (axis > rank) fail("there is no axis ", axis, " among ", rank);
  Shape shape = x.shape();
  shape.resize(rank - axis, 1);
  return reshape(x, shape);
}

Values operand_pair(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  const std::int64_t rank = std::max(a.rank(), b.rank());
  const std::int64_t axis = call.integer("axis", -1);
  const DType dtype = promote_types(a.dtype(), b.dtype());
  return {aligned(cast(a, dtype), rank, axis), aligned(cast(b, dtype), rank, axis)};
}

template <Function kFunction>
Value paired(Call& call) {
  return map(kFunction, operand_pair(call));
}

template <Value (*kFormula)(Value, Value)>
Value formula(Call& call) {
  const Values pair = operand_pair(call);
  return kFormula(pair[0], pair[1]);
}

template <Function kOnNumbers, Function kOnBools>
Value arithmetic(Call& call) {
  const Values pair = operand_pair(call);
  return map(pair[0].dtype() == DType::kBool ? kOnBools : kOnNumbers, pair);
}

template <Function kFunction>
Value logical(Call& call) {
  return map(kFunction, {cast(call.input(0), DType::kBool), cast(call.input(1), DType::kBool)});
}

/// Whether integers give an integer or a float depends on the version, which the declared type tells.
Value quotient(Call& call) {
  const Values pair = operand_pair(call);
  const DType dtype = is_float(pair[0].dtype()) ? pair[0].dtype() : call.declared_type().value_or(pair[0].dtype());
  return cast(pair[0], dtype) / cast(pair[1], dtype);
}

Value differs(Value a, Value b) { return map(kNot, {equal(a, b)}); }
Value exceeds(Value a, Value b) { return less(b, a); }
Value reaches(Value a, Value b) { return less_equal(b, a); }

Value step_function(Value x, Value at_zero) {
  const Value zero = scalar_like(x, 0);
  return where(equal(x, zero), at_zero, cast(less(zero, x), x.dtype()));
}

template <Function kExtremum>
Value skipping_nan(Value a, Value b) {
  return extremum_of_numbers(kExtremum, a, b);
}

template <Function kShift>
Value shift_bits(Call& call) {
  if (!call.flag("is_arithmetic", true) && kShift == kShiftRight) unsupported("a logical shift is not supported");
  return paired<kShift>(call);
}

/// Old programs hold a tolerance as text.
Value tolerance(Call& call, std::size_t position, std::string_view name, DType dtype) {
  if (call.optional_item(position) || !call.attribute(name).is(Datum::Kind::kText))
    return call.number(position, name, dtype);
  return scalar(call.graph(), dtype, std::strtod(call.text(name).c_str(), nullptr));
}

Value are_close(Call& call) {
  const Value a = call.input(0);
  const Value relative = tolerance(call, 2, "rtol", a.dtype());
  return is_close(a, call.input(1), relative, tolerance(call, 3, "atol", a.dtype()), call.flag("equal_nan"));
}

Value everywhere(Value x) { return reduce(kAnd, x, axes_between(0, x.rank())); }

Value all_equal(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(1);
  const bool is_settled = a.rank() != b.rank() || (is_static(a.shape()) && is_static(b.shape()));
  if (is_settled && a.shape() != b.shape()) return scalar(call.graph(), DType::kBool, 0);
  return everywhere(equal(a, require_shape(b, a.shape(), {"cannot compare ", a.shape(), " with ", b.shape()})));
}

Value add_all(Call& call) {
  Value total;
  for (const Value& x : call.tensors(0)) total = total ? total + x : x;
  return total;
}

Value fill_masked(Call& call) {
  return where(call.input(1), cast(call.input(2), call.input(0).dtype()), call.input(0));
}

}  // namespace

Operators binary_operators() {
  return {
      {"add", arithmetic<kAdd, kOr>},
      {"add_n", add_all},
      {"allclose", [](Call& call) { return everywhere(are_close(call)); }},
      {"atan2", formula<atan2>},
      {"bitwise_and", paired<kAnd>},
      {"bitwise_left_shift", shift_bits<kShiftLeft>},
      {"bitwise_or", paired<kOr>},
      {"bitwise_right_shift", shift_bits<kShiftRight>},
      {"bitwise_xor", paired<kXor>},
      {"copysign", formula<copy_sign>},
      {"divide", quotient},
      {"elementwise_pow", formula<power>},
      {"equal", paired<kEqual>},
      {"equal_all", all_equal},
      {"floor_divide", formula<floor_divide>},
      {"fmax", formula<skipping_nan<kMax>>},
      {"fmin", formula<skipping_nan<kMin>>},
      {"greater_equal", formula<reaches>},
      {"greater_than", formula<exceeds>},
      {"heaviside", formula<step_function>},
      {"isclose", are_close},
      {"lerp", [](Call& call) { return call.input(0) + call.input(2) * (call.input(1) - call.input(0)); }},
      {"less_equal", paired<kLessEqual>},
      {"less_than", paired<kLess>},
      {"logical_and", logical<kAnd>},
      {"logical_or", logical<kOr>},
      {"logical_xor", logical<kXor>},
      {"masked_fill", fill_masked},
      {"maximum", paired<kMax>},
      {"minimum", paired<kMin>},
      {"multiply", arithmetic<kMul, kAnd>},
      {"not_equal", formula<differs>},
      {"remainder", formula<floor_mod>},
      {"subtract", paired<kSub>},
      {"where", [](Call& call) { return where(call.input(0), call.input(1), call.input(2)); }},
  };
}

}  // namespace kiln::paddle
