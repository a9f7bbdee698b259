// The gradients that Core ATen has operators for. Those that a mask leaves out have no name, and are dropped.
#include "import/pytorch/operators/operators.h"
#include "import/shaping.h"
#include "ops/adaptive_pool.h"
#include "ops/diagonals.h"
#include "ops/segments.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// The gradient of the image, of that shape, for the gradient `y` of its convolution.
Value convolved_back(Value y, Value weights, Sliding sliding, std::int64_t groups, const Shape& shape) {
  if (shape.size() != sliding.after.size() + 2)
    fail("a window over ", sliding.after.size(), " axes does not suit ", shape);
  for (std::size_t i = 0; i < sliding.after.size(); ++i) {
    const Dim reach = (y.dim(i + 2) - 1) * sliding.strides[i] + (weights.dim(i + 2) - 1) * sliding.dilations[i] + 1;
    sliding.after[i] = reach - sliding.before[i] - shape[i + 2];
  }
  return conv_transpose(y, weights, sliding, groups);
}

/// It is a convolution of the image with the gradient, in which the batch is summed as channels are.
Value weight_gradient(Value x, Value y, Sliding sliding, std::int64_t groups, const Shape& shape) {
  Shape grouped = x.shape();
  grouped[1] = shape[1];
  grouped.insert(grouped.begin() + 1, groups);
  Shape exchanged = x.shape();
  exchanged[0] = shape[1];
  exchanged[1] = x.dim(0) * groups;
  std::swap(sliding.strides, sliding.dilations);
  const Value images = reshape(move_axis(move_axis(reshape(x, grouped), 0, 2), 1, 0), exchanged);
  const Value all = move_axis(conv(images, move_axis(y, 0, 1), sliding, groups), 0, 1);
  return slice(all, Shape(shape.size()), Ints(shape.size(), 1), shape);
}

Ints all_but_channels(Value x) {
  Ints axes = axes_between(0, x.rank());
  std::erase(axes, 1);
  return axes;
}

Values convolution_gradients(Call& call) {
  call.ignore({"bias_sizes", "output_padding", "output_mask"});
  const Value y = call.operand("grad_output");
  const Value x = call.operand();
  const Value weights = call.operand("weight");
  for (const Value& each : {x, y, weights}) expect_rank(each, 3);
  const Sliding sliding = sliding_of(call, weights.rank() - 2);
  const std::int64_t groups = call.integer("groups");
  const Value bias = sum(y, all_but_channels(y));
  if (!call.flag("transposed")) {
    return {convolved_back(y, weights, sliding, groups, x.shape()),
            weight_gradient(x, y, sliding, groups, weights.shape()), bias};
  }
  const Value image = slice(conv(y, weights, sliding, groups), Shape(x.rank()), Ints(x.rank(), 1), x.shape());
  return {image, weight_gradient(y, x, sliding, groups, weights.shape()), bias};
}

/// Each plane of `x`, as an image of one channel.
Value as_planes(Value x) {
  expect_rank(x, 2);
  return reshape(x, {product({x.shape().begin(), x.shape().end() - 2}), 1, x.dim(-2), x.dim(-1)});
}

Value mean_pool_gradient(Call& call) {
  const Pooling pooling = pooling_of(call, 2);
  const Shape shape = as_planes(call.self()).shape();
  const Value y = as_planes(call.operand("grad_output"));
  const Value ones = full(call.graph(), {y.dtype(), {1, 1, shape[2], shape[3]}}, 1);
  const Value share = average_pool(ones, pooling, call.flag("count_include_pad")) / sum_pool(ones, pooling);
  const Value shared = call.has("divisor_override") ? y / call.operand("divisor_override") : y * share;
  const Value window = full(call.graph(), {y.dtype(), {1, 1, pooling.sizes[0], pooling.sizes[1]}}, 1);
  return reshape(convolved_back(shared, window, pooling.sliding, 1, shape), call.self().shape());
}

Value adaptive_pool_gradient(Call& call) {
  Value y = call.operand("grad_output");
  for (const std::int64_t axis : {-2, -1}) {
    // Pooling the identity gives each element's share of each bin.
    const Shape square(2, call.self().dim(axis));
    const Value identity = identity_matrix(call.graph(), {y.dtype(), square});
    const Value shares = adaptive_average_pool(identity, {y.dim(axis)});
    y = axis == -2 ? matmul(shares, y) : matmul(y, transpose(shares, {1, 0}));
  }
  return y;
}

Value maximum_pool_gradient(Call& call) {
  call.ignore({"kernel_size", "stride", "padding", "dilation", "ceil_mode"});
  return put_in_planes(call.operand("grad_output"), call.tensor("indices"), {call.self().dim(-2), call.self().dim(-1)},
                       Function::kAdd);
}

Value embedding_gradient(Call& call) {
  const Value indices = call.tensor_as("indices", DType::kInt64);
  const Value rows =
      where(equal(indices, call.tensor_as("padding_idx", DType::kInt64)), scalar_like(indices, -1), indices);
  const Value y = call.operand("grad_output");
  const Dim count = call.size("num_weights");
  const Value total = reduce_segments(Function::kAdd, y, rows, count);
  return call.flag("scale_grad_by_freq") ? total / maximum(segment_sizes(y, rows, count), scalar_like(y, 1)) : total;
}

/// The gradient of what was standardised over `axes` into `unit`, for the gradient `y` of that.
Value through_standardizing(Value y, Value unit, Value inverse_deviation, const Ints& axes) {
  return (y - mean(y, axes, kKeepDims) - unit * mean(y * unit, axes, kKeepDims)) * inverse_deviation;
}

Values layer_norm_gradients(Call& call) {
  call.ignore({"bias", "output_mask"});
  const Value y = call.operand("grad_out");
  const std::int64_t count = std::ssize(call.sizes("normalized_shape"));
  expect_rank(y, count);
  const Value unit = (call.operand() - call.operand("mean")) * call.operand("rstd");
  const Ints outer = axes_between(0, y.rank() - count);
  const Ints inner = axes_between(y.rank() - count, y.rank());
  return {through_standardizing(y * call.operand("weight", 1), unit, call.operand("rstd"), inner), sum(y * unit, outer),
          sum(y, outer)};
}

Values group_norm_gradients(Call& call) {
  call.ignore({"N", "C", "HxW", "output_mask"});
  const Value y = call.operand("grad_out");
  const auto grouped = [&](Value x) { return reshape_to(x, {y.dim(0), call.integer("group"), -1}); };
  const Value inverse_deviation = grouped(call.operand("rstd"));
  const Value unit = (grouped(call.operand()) - grouped(call.operand("mean"))) * inverse_deviation;
  const Value scaled = call.has("weight") ? y * per_channel(call.operand("weight"), y) : y;
  return {reshape(through_standardizing(grouped(scaled), unit, inverse_deviation, {2}), y.shape()),
          sum(y * reshape(unit, y.shape()), all_but_channels(y)), sum(y, all_but_channels(y))};
}

}  // namespace

Operators backward_operators() {
  return {
      {"_adaptive_avg_pool2d_backward", adaptive_pool_gradient},
      {"avg_pool2d_backward", mean_pool_gradient},
      {"convolution_backward", convolution_gradients},
      {"embedding_dense_backward", embedding_gradient},
      {"max_pool2d_with_indices_backward", maximum_pool_gradient},
      {"native_group_norm_backward", group_norm_gradients},
      {"native_layer_norm_backward", layer_norm_gradients},
  };
}

}  // namespace kiln::pytorch
