// The operations of an ML program on elements and shapes.
#include <numbers>

#include "import/coreml/operations.h"
#include "import/coreml/reductions.h"
#include "ops/lookups.h"
#include "ops/ordering.h"
#include "ops/sorting.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;
using enum Function;

template <Function function>
Value primitive(Operation& call) {
  return map(function, info(function).arity == 1 ? Values{call.x()} : Values{call.x(), call.operand("y")});
}

template <Value (*function)(Value)>
Value unary(Operation& call) {
  return function(call.x());
}

template <Value (*function)(Value, Value)>
Value binary(Operation& call) {
  return function(call.x(), call.operand("y"));
}

Value with_epsilon(Operation& call, double usual) { return call.x() + call.known_real("epsilon", usual); }

Value convert(Operation& call) {
  using enum DType;
  return cast(call.x(), call.choice<DType>("dtype", {{"fp32", kFloat32},
                                                     {"fp16", kFloat32},
                                                     {"int32", kInt32},
                                                     {"bool", kBool},
                                                     {"int8", kInt8},
                                                     {"uint8", kUint8},
                                                     {"int16", kInt16},
                                                     {"uint16", kUint16}}));
}

Value gelu_of(Operation& call) {
  using Kind = Value (*)(Value);
  return call.choice<Kind>("mode", {{"EXACT", gelu},
                                    {"TANH_APPROXIMATION", tanh_gelu},
                                    {"SIGMOID_APPROXIMATION", [](Value x) { return swish(x, 1.702); }}})(call.x());
}

Value thresholded(Operation& call) {
  return where(less(call.x(), call.operand("alpha")), scalar_like(call.x(), 0), call.x());
}

template <Value (*reduction)(Value, const Ints&)>
Value reduce_axes(Operation& call) {
  const Ints axes = call.optional_operand("axes") ? call.known_integers("axes") : axes_between(0, call.x().rank());
  const Value y = reduction(call.x(), axes);
  return call.is("keep_dims") ? y : squeeze(y, axes);
}

template <Function which>
Value arg_reduction(Operation& call) {
  call.ignore("output_dtype");
  const Value y = cast(arg_extremum(which, call.x(), call.known_axis(-1)), DType::kInt32);
  return call.is("keep_dims") ? y : squeeze(y, {call.known_axis(-1)});
}

Values top_k(Operation& call) {
  call.ignore("output_indices_dtype");
  for (const char* role : {"sort", "return_indices"}) call.optional_operand(role);
  const Value positions =
      top_positions(call.x(), call.known_axis(-1), call.known_integer("k", 1), !call.is("ascending"));
  return {take_along(call.x(), positions, call.known_axis(-1)), cast(positions, DType::kInt32)};
}

Value concatenate(Operation& call) {
  const Values parts = call.operands("values");
  const std::int64_t axis =
      normalize_axes({call.known_integer("axis")}, with_rank(call.operand("values"), 1).rank())[0];
  if (call.is("interleave") || parts[0].rank() == 0)
    return merge_axes(stack(parts, std::min(axis + 1, parts[0].rank())), axis, std::min(axis + 1, parts[0].rank()));
  Values vectors;
  for (const Value& part : parts) vectors.push_back(with_rank(part, 1));
  return concat(vectors, axis);
}

Values split(Operation& call) {
  call.optional_operand("num_splits");
  if (call.optional_operand("split_sizes"))
    return split_along(call.x(), call.known_axis(0), call.extents("split_sizes"));
  return split_evenly(call.x(), call.known_axis(0), call.output_count());
}

Shape offsets(Operation& call, const char* role) { return call.evaluator().offsets(call.operand(role)); }

Value slice_indexed(Operation& call) {
  const auto list = [&](const char* role) { return call.known_integers(role); };
  return slice_by_index(call.x(), offsets(call, "begin"), offsets(call, "end"), list("stride"), list("begin_mask"),
                        list("end_mask"), list("squeeze_mask"));
}

Value slice_sized(Operation& call) {
  Value x = call.x();
  const Shape begin = offsets(call, "begin");
  const Shape sizes = offsets(call, "size");
  for (std::size_t axis = 0; axis < std::min(begin.size(), sizes.size()); ++axis) {
    const Dim first = begin[axis] + is_less(begin[axis], 0) * x.dim(axis);
    x = window_of(x, axis, first, sizes[axis] == -1 ? x.dim(axis) - first : sizes[axis]);
  }
  return x;
}

/// The amounts are pairs for the last axes.
Value pad_axes(Operation& call) {
  const Value x = call.x();
  Shape amounts = call.extents("pad");
  amounts.insert(amounts.begin(), std::max<std::int64_t>(2 * x.rank() - std::ssize(amounts), 0), 0);
  Shape before;
  Shape after;
  for (const Dim& amount : amounts) (before.size() == after.size() ? before : after).push_back(amount);
  const Value fill = scalar_like(x, call.known_real("constant_val", 0));
  const auto border = call.choice<std::optional<Border>>(
      "mode", {{"constant", {}}, {"replicate", Border::kEdge}, {"reflect", Border::kReflect}});
  return border ? extend(x, *border, before, after) : pad(x, fill, before, after);
}

Value crop(Operation& call) {
  Value x = call.x();
  for (const auto& [axis, role] : {std::pair(x.rank() - 2, "crop_height"), std::pair(x.rank() - 1, "crop_width")}) {
    const Ints amounts = call.known_integers(role);
    if (amounts.size() != 2) fail("its ", role, " must have two amounts, not ", amounts);
    x = window_of(x, axis, amounts[0], x.dim(axis) - amounts[0] - amounts[1]);
  }
  return x;
}

/// Kiln checks every index, asked or not.
Value indices_of(Operation& call) {
  call.optional_operand("validate_indices");
  if (call.is("batch_dims")) unsupported("batch_dims is not supported");
  return cast(call.operand("indices"), DType::kInt64);
}

std::optional<Function> combiner_named(Operation& call) {
  return call.choice<std::optional<Function>>(
      "mode", {{"add", kAdd}, {"update", {}}, {"mul", kMul}, {"max", kMax}, {"min", kMin}});
}

Value scatter_slices(Operation& call) {
  const std::int64_t axis = call.known_integer("axis", 0);
  const Value table = move_axis(call.operand("data"), axis, 0);
  return move_axis(
      scatter(table, move_axis(call.operand("updates"), axis, 0), {of_rank(indices_of(call), 1)}, combiner_named(call)),
      0, axis);
}

Value scatter_nd(Operation& call) {
  const Value table = call.operand("data");
  return scatter(table, call.operand("updates"), tuple_indices(table, indices_of(call)), combiner_named(call));
}

Value fill(Operation& call) {
  return broadcast_to(call.optional_operand("value") ? call.operand("value") : scalar(call.graph(), DType::kFloat32, 0),
                      call.optional_operand("shape") ? call.extents("shape") : call.operand("ref_tensor").shape());
}

/// A negative count keeps a whole triangle.
Value band_part(Operation& call) {
  Value x = call.x();
  if (const std::int64_t below = call.known_integer("lower", -1); below >= 0)
    x = triangle(x, Triangle::kUpper, dimension(call.graph(), -below));
  const std::int64_t above = call.known_integer("upper", -1);
  return above < 0 ? x : triangle(x, Triangle::kLower, dimension(call.graph(), above));
}

}  // namespace

OperationRows elementwise_operations() {
  return {
      {"add", primitive<kAdd>},
      {"sub", primitive<kSub>},
      {"mul", primitive<kMul>},
      {"real_div", primitive<kDiv>},
      {"floor_div", binary<floor_divide>},
      {"pow", binary<power>},
      {"maximum", primitive<kMax>},
      {"minimum", primitive<kMin>},
      {"equal", binary<equal>},
      {"not_equal", binary<not_equal>},
      {"less", binary<less>},
      {"less_equal", binary<less_equal>},
      {"greater", binary<greater>},
      {"greater_equal", binary<greater_equal>},
      {"logical_and", primitive<kAnd>},
      {"logical_or", primitive<kOr>},
      {"logical_xor", primitive<kXor>},
      {"logical_not", primitive<kNot>},
      {"select", [](Operation& call) { return where(call.operand("cond"), call.operand("a"), call.operand("b")); }},
      {"identity", [](Operation& call) { return call.x(); }},
      {"cast", convert},
      {"abs", primitive<kAbs>},
      {"sign", unary<sign>},
      {"square", unary<squared>},
      {"sqrt", primitive<kSqrt>},
      {"exp", primitive<kExp>},
      {"erf", primitive<kErf>},
      {"exp2", [](Operation& call) { return exp(call.x() * std::numbers::ln2); }},
      {"log", [](Operation& call) { return log(with_epsilon(call, 1e-45)); }},
      {"rsqrt", [](Operation& call) { return inverse_root(with_epsilon(call, 1e-12)); }},
      {"inverse", [](Operation& call) { return reciprocal(with_epsilon(call, 1e-4)); }},
      {"ceil", primitive<kCeil>},
      {"floor", primitive<kFloor>},
      {"round", unary<round_half_away>},
      {"sin", primitive<kSin>},
      {"cos", primitive<kCos>},
      {"tan", primitive<kTan>},
      {"asin", primitive<kAsin>},
      {"acos", primitive<kAcos>},
      {"atan", primitive<kAtan>},
      {"sinh", primitive<kSinh>},
      {"cosh", primitive<kCosh>},
      {"tanh", primitive<kTanh>},
      {"atanh", primitive<kAtanh>},
      {"clip", [](Operation& call) { return minimum(maximum(call.x(), call.operand("alpha")), call.operand("beta")); }},
      {"threshold", [](Operation& call) { return maximum(call.x(), call.operand("alpha")); }},
      {"relu", unary<relu>},
      {"relu6", unary<relu6>},
      {"sigmoid", unary<sigmoid>},
      {"silu", unary<silu>},
      {"softplus", unary<softplus>},
      {"softsign", unary<softsign>},
      {"gelu", gelu_of},
      {"thresholded_relu", thresholded},
      {"leaky_relu", [](Operation& call) { return leaky_relu(call.x(), call.known_real("alpha", 0.01)); }},
      {"elu", [](Operation& call) { return elu(call.x(), call.known_real("alpha", 1)); }},
      {"prelu",
       [](Operation& call) { return rectified(call.x(), call.x() * aligned_at(call.operand("alpha"), call.x(), 1)); }},
      {"sigmoid_hard",
       [](Operation& call) {
         return hard_sigmoid(call.x(), call.known_real("alpha", 0.2), call.known_real("beta", 0.5));
       }},
      {"linear_activation",
       [](Operation& call) { return affine(call.x(), call.known_real("alpha"), call.known_real("beta", 0)); }},
  };
}

OperationRows tensor_operations() {
  return {
      {"reduce_sum", reduce_axes<kept<kAdd>>},
      {"reduce_prod", reduce_axes<kept<kMul>>},
      {"reduce_max", reduce_axes<kept<kMax>>},
      {"reduce_min", reduce_axes<kept<kMin>>},
      {"reduce_mean", reduce_axes<kept_mean>},
      {"reduce_l1_norm", reduce_axes<kept_norm<1>>},
      {"reduce_l2_norm", reduce_axes<kept_norm<2>>},
      {"reduce_log_sum_exp", reduce_axes<kept_log_sum_exp>},
      {"reduce_sum_square", reduce_axes<kept_sum_of_squares>},
      {"reduce_argmax", arg_reduction<kMax>},
      {"reduce_argmin", arg_reduction<kMin>},
      {"topk", top_k},
      {"cumsum",
       [](Operation& call) {
         return cumulative(kAdd, call.x(), call.known_axis(0), {call.is("exclusive"), call.is("reverse")});
       }},
      {"concat", concatenate},
      {"split", split},
      {"slice_by_index", slice_indexed},
      {"slice_by_size", slice_sized},
      {"pad", pad_axes},
      {"crop", crop},
      {"stack", [](Operation& call) { return stack(call.operands("values"), call.known_integer("axis")); }},
      {"reshape",
       [](Operation& call) { return reshape_to(call.evaluator(), call.x(), call.operand("shape"), Zero::kCopies); }},
      {"transpose", [](Operation& call) { return permute(call.x(), call.known_integers("perm")); }},
      {"expand_dims", [](Operation& call) { return expand_dims(call.x(), call.known_integers("axes")); }},
      {"squeeze",
       [](Operation& call) {
         return call.optional_operand("axes") ? squeeze(call.x(), call.known_integers("axes")) : squeeze_all(call.x());
       }},
      {"tile", [](Operation& call) { return tile_trailing(call.x(), call.extents("reps")); }},
      {"reverse",
       [](Operation& call) {
         return flip(call.x(),
                     call.optional_operand("axes") ? call.known_integers("axes") : axes_between(0, call.x().rank()));
       }},
      {"shape", [](Operation& call) { return cast(dimensions(call.graph(), call.x().shape()), DType::kInt32); }},
      {"gather",
       [](Operation& call) { return take_at(call.evaluator(), call.x(), indices_of(call), call.known_axis(0)); }},
      {"gather_along_axis", [](Operation& call) { return take_along(call.x(), indices_of(call), call.known_axis(0)); }},
      {"gather_nd", [](Operation& call) { return gather(call.x(), tuple_indices(call.x(), indices_of(call))); }},
      {"range_1d",
       [](Operation& call) {
         return range(call.evaluator(), call.operand("start"), call.operand("end"), call.operand("step"));
       }},
      {"scatter", scatter_slices},
      {"scatter_nd", scatter_nd},
      {"argsort",
       [](Operation& call) {
         return cast(sort_positions(call.x(), call.known_axis(-1), !call.is("ascending")), DType::kInt32);
       }},
      {"fill", fill},
      {"fill_like", fill},
      {"band_part", band_part},
  };
}

}  // namespace kiln::coreml
