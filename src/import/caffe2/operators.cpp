// The operators on any tensor.
#include "import/caffe2/operators.h"

#include <algorithm>
#include <cmath>

namespace kiln::caffe2 {
namespace {

using namespace network;
using namespace ops;
using enum Function;

/// With `broadcast` and an axis, the second operand lies along the axes of the first from there on.
Value second_operand(Call& call) {
  const Value b = call.input(1);
  const std::int64_t axis =
      call.has("axis_str") ? call.text("order", "NCHW").find(call.text("axis_str")) : call.integer("axis", -1);
  return call.flag("broadcast") && axis != -1 && product(b.shape()) != 1 ? aligned_at(b, call.input(0), axis) : b;
}

template <Function function>
Value binary(Call& call) {
  return map(function, {call.input(0), second_operand(call)});
}

Value raise(Call& call) {
  return power(call.input(0),
               call.has("exponent") ? scalar_like(call.input(0), call.real("exponent")) : second_operand(call));
}

template <bool is_transposed>
Value fully_connected(Call& call) {
  const Value x = merge_axes(call.input(0), call.integer("axis", 1), -1);
  const Value weights = as_matrix(call.input(1), call.integer("axis_w", 1));
  return dense(x, is_transposed ? transpose(weights, {1, 0}) : weights, call.input(2));
}

Value transposed_if(Call& call, const char* name, Value x) {
  return call.flag(name) && x.rank() > 1 ? swap_axes(x, -1, -2) : x;
}

Value multiply_matrices(Call& call) {
  return matmul(transposed_if(call, "trans_a", as_matrix(call.input(0), call.integer("axis_a", 1))),
                transposed_if(call, "trans_b", as_matrix(call.input(1), call.integer("axis_b", 1))));
}

Value multiply_batches(Call& call) {
  call.ignore("broadcast");
  return matmul(transposed_if(call, "trans_a", call.input(0)), transposed_if(call, "trans_b", call.input(1)));
}

Ints axes_from(Call& call) { return axes_between(call.axis("axis", call.input(0), 1), call.input(0).rank()); }

Value layer_norm(Call& call) {
  const Ints axes = axes_from(call);
  const Value y = standardize(call.input(0), axes, call.real("epsilon", 1e-5));
  const Shape shape(y.shape().begin() + axes[0], y.shape().end());
  return call.flag("elementwise_affine") ? y * reshape(call.input(1), shape) + reshape(call.input(2), shape) : y;
}

Value normalize(Call& call) {
  const Value x = call.input(0);
  return x / maximum(sqrt(sum(x * x, {call.integer("axis", -1)}, kKeepDims)), scalar_like(x, 1e-12));
}

Value normalize_planes(Call& call) {
  const Value x = call.input(0);
  return (x - aligned_at(call.input(1), x, 0)) / aligned_at(call.input(2), x, 0);
}

Value dropout(Call& call) {
  call.ignore("ratio");
  if (!call.flag("is_test")) unsupported("it must have is_test");
  return call.input(0);
}

std::int64_t joining_axis(Call& call) { return call.integer("axis", has_channels_last(call) ? 3 : 1); }

Value concatenate(Call& call) {
  return call.flag("add_axis") ? stack(call.inputs(), joining_axis(call)) : concat(call.inputs(), joining_axis(call));
}

Values split(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = joining_axis(call);
  if (call.flag("add_axis")) return unstack_along(x, axis, call.output_count());
  return call.has("split") ? split_along(x, axis, to_shape(call.all_integers("split")))
                           : split_evenly(x, axis, call.output_count());
}

Value reshape_given(Call& call) {
  if (call.input_count() > 1) return reshape_to(call.evaluator(), call.input(0), call.input(1), Zero::kCopies);
  return reshape_to(call.input(0), to_shape(call.all_integers("shape")), Zero::kCopies);
}

Value transpose_axes(Call& call) {
  Ints axes = call.all_integers("axes");
  for (std::int64_t axis = axes.empty() ? call.input(0).rank() : 0; axis-- > 0;) axes.push_back(axis);
  return permute(call.input(0), axes);
}

/// A negative place counts from one past the end, so -1 is the end.
Value slice_axes(Call& call) {
  Value x = call.input(0);
  const Ints starts = call.all_integers("starts");
  const Ints ends = call.per_axis("ends", std::ssize(starts));
  for (std::size_t axis = 0; axis < starts.size(); ++axis) {
    const auto place = [&](std::int64_t given) {
      return given < 0 ? x.dim(axis) + 1 + given : min(given, x.dim(axis));
    };
    x = window_of(x, axis, place(starts[axis]), place(ends[axis]) - place(starts[axis]));
  }
  return x;
}

DType numbered_type(std::int64_t number) {
  using enum DType;
  const std::map<std::int64_t, DType> types{{1, kFloat32}, {2, kInt32},  {5, kBool},     {6, kUint8},
                                            {7, kInt8},    {10, kInt64}, {12, kFloat16}, {13, kFloat64}};
  if (!types.contains(number)) unsupported("the type ", number, " is not supported");
  return types.at(number);
}

Value constant_fill(Call& call) {
  const Shape shape = call.input_count() > 0 ? call.input(0).shape() : to_shape(call.all_integers("shape"));
  return full(call.graph(), {numbered_type(call.integer("dtype", 1)), shape}, call.real("value", 0));
}

template <Value (*reduction)(Value, const Ints&, KeepDims)>
Value reduce_axes(Call& call) {
  const Ints axes = call.has("axes") ? call.all_integers("axes") : axes_between(0, call.input(0).rank());
  return reduction(call.input(0), axes, call.flag("keepdims", true) ? kKeepDims : kDropDims);
}

Rows tensor_operators() {
  return {
      {"Add", binary<kAdd>},
      {"Sub", binary<kSub>},
      {"Mul", binary<kMul>},
      {"Div", binary<kDiv>},
      {"Pow", raise},
      {"Sum", folded<kAdd>},
      {"Max", folded<kMax>},
      {"Min", folded<kMin>},
      {"Mean", [](Call& call) { return folded<kAdd>(call) / call.input_count(); }},
      {"Relu", applied<relu>},
      {"Sigmoid", applied<sigmoid>},
      {"Tanh", applied<ops::tanh>},
      {"LeakyRelu", [](Call& call) { return leaky_relu(call.input(0), call.real("alpha", 0.01)); }},
      {"Elu", [](Call& call) { return elu(call.input(0), call.real("alpha", 1)); }},
      {"Clip",
       [](Call& call) { return clamp(call.input(0), call.real("min", -INFINITY), call.real("max", INFINITY)); }},
      {"Scale", [](Call& call) { return affine(call.input(0), call.real("scale", 1), 0); }},
      {"Exp", mapped<kExp>},
      {"Log", mapped<kLog>},
      {"Abs", mapped<kAbs>},
      {"Sqrt", mapped<kSqrt>},
      {"Negative", mapped<kNeg>},
      {"Sqr", applied<squared>},
      {"Softplus", applied<softplus>},
      {"Softsign", applied<softsign>},
      {"Swish", applied<silu>},
      {"Copy", identity},
      {"Alias", identity},
      {"StopGradient", identity},
      {"Dropout", dropout},
      {"FC", fully_connected<false>},
      {"FCTransposed", fully_connected<true>},
      {"MatMul", multiply_matrices},
      {"BatchMatMul", multiply_batches},
      {"Softmax", [](Call& call) { return softmax(call.input(0), axes_from(call)); }},
      {"LayerNorm", layer_norm},
      {"Normalize", normalize},
      {"NormalizePlanarYUV", normalize_planes},
      {"ReduceSum", reduce_axes<sum>},
      {"ReduceMean", reduce_axes<mean>},
      {"Concat", concatenate},
      {"Split", split},
      {"Reshape", reshape_given},
      {"Transpose", transpose_axes},
      {"Slice", slice_axes},
      {"Flatten", [](Call& call) { return as_matrix(call.input(0), call.integer("axis", 1)); }},
      {"Squeeze", [](Call& call) { return squeeze(call.input(0), call.all_integers("dims")); }},
      {"ExpandDims", [](Call& call) { return expand_dims(call.input(0), call.all_integers("dims")); }},
      {"Gather", [](Call& call) { return take(call.input(0), call.input(1), call.integer("axis", 0)); }},
      {"Cast", [](Call& call) { return cast(call.input(0), numbered_type(call.integer("to"))); }},
      {"ConstantFill", constant_fill},
  };
}

}  // namespace

const Row* find_operator(const std::string& type) {
  static const ConverterTable<Row> kTable{image_operators, tensor_operators};
  const bool has_rank = type.ends_with("1D") || type.ends_with("2D") || type.ends_with("3D");
  return kTable.find(type.substr(0, type.size() - (has_rank ? 2 : 0)));
}

}  // namespace kiln::caffe2
