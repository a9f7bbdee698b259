// The layers that take tensors of any rank. Truths, indices and sizes are floats, like all else.
#include <cmath>
#include <numbers>

#include "import/coreml/layers.h"
#include "import/coreml/reductions.h"
#include "ops/lookups.h"
#include "ops/ordering.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;
using enum Function;

Value as_float(Value x) { return cast(x, DType::kFloat32); }
Value indices_of(Call& call, std::size_t position) { return cast(call.input(position), DType::kInt64); }
std::int64_t axis_of(Call& call) { return call.axis("axis", call.input(0), 0); }
Shape numbers_of(Call& call) { return to_shape(call.all_integers("numbers")); }

/// A single input meets the layer's own number, which for some kinds is the second field.
Values operands_of(Call& call) {
  const double own = call.real("alpha", call.real("beta", 0));
  return call.input_count() == 1 ? Values{call.input(0), scalar_like(call.input(0), own)} : call.inputs();
}

template <Value (*function)(Value, Value)>
Value compare(Call& call) {
  const Values operands = operands_of(call);
  return as_float(function(operands[0], operands[1]));
}

template <Function function>
Value logical(Call& call) {
  Values truths;
  for (int i = 0; i < info(function).arity; ++i) truths.push_back(cast(call.input(i), DType::kBool));
  return as_float(map(function, truths));
}

Value unary(Call& call) {
  const Value x = affine(call.input(0), real_or(call, "scale", 1), call.real("shift", 0));
  const double epsilon = real_or(call, "epsilon", 1e-6);
  const Value alpha = scalar_like(x, call.real("alpha", 0));
  switch (call.integer("mode", 0)) {
    case 0: return sqrt(x);
    case 1: return inverse_root(x + epsilon);
    case 2: return reciprocal(x + epsilon);
    case 3: return power(x, alpha);
    case 4: return exp(x);
    case 5: return log(x + epsilon);
    case 6: return abs(x);
    case 7: return maximum(x, alpha);
    default: unsupported("the function ", call.integer("mode"), " is not supported");
  }
}

Value gelu_of(Call& call) {
  const Value x = call.input(0);
  return call.integer("mode", 0) == 0 ? gelu(x) : call.integer("mode") == 1 ? tanh_gelu(x) : swish(x, 1.702);
}

Value clamped_relu(Call& call) {
  return minimum(leaky_relu(call.input(0), call.real("alpha", 0)), scalar_like(call.input(0), call.real("beta", 0)));
}

/// A result has at least one axis.
template <Value (*reduction)(Value, const Ints&)>
Value reduce_axes(Call& call) {
  Ints axes = call.all_integers("axes");
  if (call.flag("all") || axes.empty()) axes = axes_between(0, call.input(0).rank());
  const Value y = reduction(call.input(0), axes);
  return call.flag("keeps") ? y : with_rank(squeeze(y, axes), 1);
}

template <Function which>
Value arg_reduction(Call& call) {
  const Value y = as_float(arg_extremum(which, call.input(0), axis_of(call)));
  return call.flag("option") ? with_rank(squeeze(y, {axis_of(call)}), 1) : y;
}

Values top_k(Call& call) {
  const Value positions = top_positions(call.input(0), axis_of(call), call.integer("k", 1), !call.flag("takes_least"));
  return {take_along(call.input(0), positions, axis_of(call)), as_float(positions)};
}

Value concatenate(Call& call) {
  const std::int64_t axis = axis_of(call);
  return call.flag("option") ? merge_axes(stack(call.inputs(), axis + 1), axis, axis + 1) : concat(call.inputs(), axis);
}

Values split(Call& call) {
  call.ignore("count");
  const Shape sizes = to_shape(call.all_integers("sizes"));
  return sizes.empty() ? split_evenly(call.input(0), axis_of(call), call.output_count())
                       : split_along(call.input(0), axis_of(call), sizes);
}

Value slice_static(Call& call) {
  const auto list = [&](const char* name) { return call.all_integers(name); };
  return with_rank(slice_by_index(call.input(0), to_shape(list("begin")), to_shape(list("end")), list("stride"),
                                  list("begin_mask"), list("end_mask"), list("squeeze_mask")),
                   1);
}

Value reverse_axes(Call& call) {
  Ints axes;
  for (std::int64_t axis = 0; const std::int64_t is_reversed : call.all_integers("numbers")) {
    if (is_reversed != 0) axes.push_back(axis);
    ++axis;
  }
  return flip(call.input(0), axes);
}

Value squeeze_axes(Call& call) {
  const Ints axes = call.all_integers("axes");
  return with_rank(call.flag("all") ? squeeze_all(call.input(0)) : squeeze(call.input(0), axes), 1);
}

Value constant_pad(Call& call) {
  const Value x = call.input(0);
  Shape before;
  Shape after;
  for (const std::int64_t amount : call.per_axis("amounts", 2 * x.rank()))
    (before.size() == after.size() ? before : after).emplace_back(amount);
  return pad(x, scalar_like(x, call.real("value", 0)), before, after);
}

Value range_static(Call& call) {
  const auto number = [&](const char* name) { return scalar(call.graph(), DType::kFloat32, call.real(name, 0)); };
  return range(call.evaluator(), number("start"), number("end"), number("step"));
}

Value filled(Call& call, const Shape& shape, const char* name) {
  return full(call.graph(), {DType::kFloat32, shape}, call.real(name, 0));
}

}  // namespace

Value slice_by_index(Value x, const Shape& begin, const Shape& end, Ints strides, Ints has_no_begin, Ints has_no_end,
                     Ints is_dropped) {
  if (std::ssize(begin) != x.rank() || std::ssize(end) != x.rank())
    fail("it needs a begin and an end for each axis of ", x.shape());
  strides.resize(x.rank(), 1);
  for (Ints* flags : {&has_no_begin, &has_no_end, &is_dropped}) flags->resize(x.rank());
  for (std::int64_t axis = x.rank(); axis-- > 0;) {
    const Dim last = strides[axis] > 0 ? kLargestSymbol : -kLargestSymbol;
    x = is_dropped[axis] != 0 ? select_along(x, axis, has_no_begin[axis] != 0 ? 0 : begin[axis])
                              : slice_along(x, axis, has_no_begin[axis] != 0 ? -last : begin[axis],
                                            has_no_end[axis] != 0 ? last : end[axis], strides[axis]);
  }
  return x;
}

Rows elementwise_layers() {
  return {
      {"add", [](Call& call) { return fold(kAdd, operands_of(call)); }},
      {"multiply", [](Call& call) { return fold(kMul, operands_of(call)); }},
      {"average", [](Call& call) { return folded<kAdd>(call) / call.input_count(); }},
      {"max", folded<kMax>},
      {"min", folded<kMin>},
      {"addBroadcastable", mapped<kAdd>},
      {"subtractBroadcastable", mapped<kSub>},
      {"multiplyBroadcastable", mapped<kMul>},
      {"divideBroadcastable", mapped<kDiv>},
      {"maxBroadcastable", mapped<kMax>},
      {"minBroadcastable", mapped<kMin>},
      {"powBroadcastable", [](Call& call) { return power(call.input(0), call.input(1)); }},
      {"floorDivBroadcastable", [](Call& call) { return floor_divide(call.input(0), call.input(1)); }},
      {"whereBroadcastable",
       [](Call& call) { return where(cast(call.input(0), DType::kBool), call.input(1), call.input(2)); }},
      {"equal", compare<equal>},
      {"notEqual", compare<not_equal>},
      {"lessThan", compare<less>},
      {"lessEqual", compare<less_equal>},
      {"greaterThan", compare<greater>},
      {"greaterEqual", compare<greater_equal>},
      {"logicalAnd", logical<kAnd>},
      {"logicalOr", logical<kOr>},
      {"logicalXor", logical<kXor>},
      {"logicalNot", logical<kNot>},
      {"unary", unary},
      {"gelu", gelu_of},
      {"clampedReLU", clamped_relu},
      {"copy", identity},
      {"clip", [](Call& call) { return clamp(call.input(0), call.real("alpha", 0), call.real("beta", 0)); }},
      {"exp2", [](Call& call) { return exp(call.input(0) * std::numbers::ln2); }},
      {"ceil", mapped<kCeil>},
      {"floor", mapped<kFloor>},
      {"round", applied<round_half_away>},
      {"sign", applied<sign>},
      {"erf", mapped<kErf>},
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
  };
}

Rows tensor_layers() {
  return {
      {"reduceSum", reduce_axes<kept<kAdd>>},
      {"reduceProd", reduce_axes<kept<kMul>>},
      {"reduceMax", reduce_axes<kept<kMax>>},
      {"reduceMin", reduce_axes<kept<kMin>>},
      {"reduceMean", reduce_axes<kept_mean>},
      {"reduceL1", reduce_axes<kept_norm<1>>},
      {"reduceL2", reduce_axes<kept_norm<2>>},
      {"reduceLogSumExp", reduce_axes<kept_log_sum_exp>},
      {"reduceSumSquare", reduce_axes<kept_sum_of_squares>},
      {"argMax", arg_reduction<kMax>},
      {"argMin", arg_reduction<kMin>},
      {"topK", top_k},
      {"cumSum",
       [](Call& call) {
         return cumulative(kAdd, call.input(0), axis_of(call), {call.flag("option"), call.flag("is_reversed")});
       }},
      {"softmaxND", [](Call& call) { return softmax(call.input(0), {axis_of(call)}); }},
      {"concatND", concatenate},
      {"splitND", split},
      {"sliceStatic", slice_static},
      {"reverse", reverse_axes},
      {"squeeze", squeeze_axes},
      {"constantPad", constant_pad},
      {"stack", [](Call& call) { return stack(call.inputs(), call.integer("axis", 0)); }},
      {"tile", [](Call& call) { return tile_trailing(call.input(0), numbers_of(call)); }},
      {"transpose", [](Call& call) { return permute(call.input(0), call.all_integers("numbers")); }},
      {"expandDims", [](Call& call) { return expand_dims(call.input(0), call.all_integers("numbers")); }},
      {"flattenTo2D", [](Call& call) { return as_matrix(call.input(0), call.integer("axis", 0)); }},
      {"reshapeStatic", [](Call& call) { return reshape_to(call.input(0), numbers_of(call)); }},
      {"rankPreservingReshape", [](Call& call) { return reshape_to(call.input(0), numbers_of(call), Zero::kCopies); }},
      {"reshapeLike", [](Call& call) { return reshape(call.input(0), call.input(1).shape()); }},
      {"reshapeDynamic", [](Call& call) { return reshape_to(call.evaluator(), call.input(0), indices_of(call, 1)); }},
      {"broadcastToStatic", [](Call& call) { return broadcast_to(call.input(0), numbers_of(call)); }},
      {"broadcastToLike", [](Call& call) { return broadcast_to(call.input(0), call.input(1).shape()); }},
      {"getShape", [](Call& call) { return as_float(dimensions(call.graph(), call.input(0).shape())); }},
      {"gather", [](Call& call) { return take(call.input(0), indices_of(call, 1), axis_of(call)); }},
      {"gatherAlongAxis", [](Call& call) { return take_along(call.input(0), indices_of(call, 1), axis_of(call)); }},
      {"gatherND", [](Call& call) { return gather(call.input(0), tuple_indices(call.input(0), indices_of(call, 1))); }},
      {"rangeStatic", range_static},
      {"fillLike", [](Call& call) { return filled(call, call.input(0).shape(), "alpha"); }},
      {"fillStatic", [](Call& call) { return filled(call, to_shape(call.all_integers("shape")), "value"); }},
      {"fillDynamic", [](Call& call) { return filled(call, call.evaluator().extents(indices_of(call, 0)), "alpha"); }},
  };
}

}  // namespace kiln::coreml
