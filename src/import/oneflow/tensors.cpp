// Arithmetic, reductions, and the operators that shape tensors.
#include <cmath>

#include "import/oneflow/operations.h"
#include "ops/lookups.h"
#include "ops/ordering.h"
#include "ops/statistics.h"

namespace kiln::oneflow {
namespace {

using namespace network;
using namespace ops;
using enum Function;

/// A number that an operation has both as a float and as an integer. `is_real` says which counts.
double either(Call& call, bool is_real, const char* real, const char* whole) {
  call.ignore({real, whole});
  return call.real(is_real ? real : whole);
}

Value scalar_operand(Call& call) {
  call.ignore({"has_int_operand", "has_bool_operand", "bool_operand"});
  return scalar_like(call.input(0), either(call, call.flag("has_float_operand"), "float_operand", "int_operand"));
}

template <Function function>
Value with_scalar(Call& call) {
  return map(function, {call.input(0), scalar_operand(call)});
}

template <Value (*function)(Value, Value)>
Value binary(Call& call) {
  return function(call.input(0), call.input_count() > 1 ? call.input(1) : scalar_operand(call));
}

Value clip(Call& call) {
  const bool is_real = is_float(call.input(0).dtype());
  Value x = call.input(0);
  if (call.has("floating_min")) x = maximum(x, scalar_like(x, either(call, is_real, "floating_min", "integral_min")));
  return call.has("floating_max") ? minimum(x, scalar_like(x, either(call, is_real, "floating_max", "integral_max")))
                                  : x;
}

template <Function combiner>
Value reduction(Call& call) {
  return reduce(combiner, call.input(0), call.all_integers("axis"), call.flag("keepdims") ? kKeepDims : kDropDims);
}

Value variance_of(Call& call) {
  const Value x = call.input(0);
  const Ints axes = call.all_integers("dim");
  call.ignore("dtype");
  Value y = variance(x, axes);
  const Value count = cast(dimension(call.graph(), floor_div(product(x.shape()), product(y.shape()))), x.dtype());
  if (call.flag("unbiased")) y = y * (count / (count - 1));
  return call.flag("keepdim") ? y : squeeze(y, axes);
}

Value slice_axes(Call& call) {
  Value x = call.input(0);
  const Ints starts = call.per_axis("start", x.rank());
  const Ints stops = call.per_axis("stop", x.rank());
  const Ints steps = call.per_axis("step", x.rank());
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) x = slice_along(x, axis, starts[axis], stops[axis], steps[axis]);
  return x;
}

Value narrow(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("dim", x);
  return window_of(x, axis, call.integer("start") + (call.integer("start") < 0 ? x.dim(axis) : 0),
                   call.integer("length"));
}

Value expand(Call& call) {
  Shape shape = to_shape(call.all_integers("expand_shape"));
  const Value x = with_rank(call.input(0), std::ssize(shape));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] == -1 ? x.dim(axis) : shape[axis];
  return broadcast_to(x, shape);
}

Value filled(Call& call) {
  return full(call.graph(), {numbered_type(call.integer("dtype")), to_shape(call.all_integers("shape"))},
              either(call, call.flag("is_floating_value"), "floating_value", "integer_value"));
}

Value arange(Call& call) {
  const DType dtype = numbered_type(call.integer("dtype"));
  const auto number = [&](const char* real, const char* whole) {
    return scalar(call.graph(), dtype, either(call, is_float(dtype), real, whole));
  };
  return range(call.evaluator(), number("float_start", "integer_start"), number("float_limit", "integer_limit"),
               number("float_delta", "integer_delta"));
}

Value lower_triangle(Call& call) {
  if (either(call, call.flag("is_floating_fill_value"), "floating_fill_value", "integer_fill_value") != 0)
    unsupported("it must fill with zeros");
  return triangle(call.input(0), Triangle::kLower, dimension(call.graph(), call.integer("diagonal")));
}

}  // namespace

Rows elementwise_operators() {
  return {
      {"add_n", folded<kAdd>},
      {"add_n2", folded<kAdd>},
      {"broadcast_add", mapped<kAdd>},
      {"broadcast_sub", mapped<kSub>},
      {"broadcast_mul", mapped<kMul>},
      {"broadcast_div", mapped<kDiv>},
      {"broadcast_pow", binary<power>},
      {"pow", binary<power>},
      {"scalar_pow", binary<power>},
      {"broadcast_maximum", mapped<kMax>},
      {"elementwise_maximum", mapped<kMax>},
      {"broadcast_minimum", mapped<kMin>},
      {"elementwise_minimum", mapped<kMin>},
      {"scalar_add", with_scalar<kAdd>},
      {"scalar_mul", with_scalar<kMul>},
      {"scalar_div", with_scalar<kDiv>},
      {"broadcast_equal", binary<equal>},
      {"scalar_logical_equal", binary<equal>},
      {"broadcast_not_equal", binary<not_equal>},
      {"scalar_logical_not_equal", binary<not_equal>},
      {"broadcast_less", binary<less>},
      {"scalar_logical_less", binary<less>},
      {"broadcast_less_equal", binary<less_equal>},
      {"scalar_logical_less_equal", binary<less_equal>},
      {"broadcast_greater", binary<greater>},
      {"scalar_logical_greater", binary<greater>},
      {"broadcast_greater_equal", binary<greater_equal>},
      {"scalar_logical_greater_equal", binary<greater_equal>},
      {"negative", mapped<kNeg>},
      {"abs", mapped<kAbs>},
      {"sign", applied<sign>},
      {"sqrt", mapped<kSqrt>},
      {"rsqrt", applied<inverse_root>},
      {"square", applied<squared>},
      {"reciprocal", applied<reciprocal>},
      {"exp", mapped<kExp>},
      {"expm1", mapped<kExpm1>},
      {"log", mapped<kLog>},
      {"log1p", mapped<kLog1p>},
      {"erf", mapped<kErf>},
      {"floor", mapped<kFloor>},
      {"ceil", mapped<kCeil>},
      {"round", mapped<kRound>},
      {"sin", mapped<kSin>},
      {"cos", mapped<kCos>},
      {"tan", mapped<kTan>},
      {"asin", mapped<kAsin>},
      {"acos", mapped<kAcos>},
      {"atan", mapped<kAtan>},
      {"sinh", mapped<kSinh>},
      {"cosh", mapped<kCosh>},
      {"tanh", mapped<kTanh>},
      {"asinh", mapped<kAsinh>},
      {"acosh", mapped<kAcosh>},
      {"atanh", mapped<kAtanh>},
      {"clip_by_scalar", clip},
      {"clip_by_scalar_min", clip},
      {"clip_by_scalar_max", clip},
      {"where", [](Call& call) { return where(cast(call.input(0), DType::kBool), call.input(1), call.input(2)); }},
      {"masked_fill",
       [](Call& call) { return where(cast(call.input(1), DType::kBool), scalar_operand(call), call.input(0)); }},
      {"cast", [](Call& call) { return cast(call.input(0), numbered_type(call.integer("dtype"))); }},
      {"identity", identity},
  };
}

Rows tensor_operators() {
  return {
      {"reduce_sum", reduction<kAdd>},
      {"reduce_prod", reduction<kMul>},
      {"reduce_max", reduction<kMax>},
      {"reduce_min", reduction<kMin>},
      {"var", variance_of},
      {"argmax", [](Call& call) { return squeeze(arg_extremum(kMax, call.input(0), -1), {-1}); }},
      {"reshape", [](Call& call) { return reshape_to(call.input(0), to_shape(call.all_integers("shape"))); }},
      {"flatten",
       [](Call& call) { return merge_axes(call.input(0), call.integer("start_dim"), call.integer("end_dim")); }},
      {"transpose", [](Call& call) { return permute(call.input(0), call.all_integers("perm")); }},
      {"expand_dims", [](Call& call) { return expand_dims(call.input(0), {call.integer("axis")}); }},
      {"squeeze", [](Call& call) { return squeeze(call.input(0), call.all_integers("axes")); }},
      {"concat", [](Call& call) { return concat(call.inputs(), call.integer("axis")); }},
      {"stack", [](Call& call) { return stack(call.inputs(), call.integer("axis")); }},
      {"slice", slice_axes},
      {"narrow", narrow},
      {"expand", expand},
      {"roll",
       [](Call& call) {
         return roll_axes(call.input(0), call.all_integers("dims") == Ints{-1} ? Ints() : call.all_integers("dims"),
                          to_shape(call.all_integers("shifts")));
       }},
      {"flip", [](Call& call) { return flip(call.input(0), call.all_integers("dims")); }},
      {"gather", [](Call& call) { return take(call.input(0), call.input(1), call.integer("axis")); }},
      {"dim_gather",
       [](Call& call) {
         return gather(call.input(0), element_indices(call.input(0), call.input(1), call.axis("dim", call.input(0))));
       }},
      {"constant", filled},
      {"arange", arange},
      {"tril", lower_triangle},
  };
}

}  // namespace kiln::oneflow
