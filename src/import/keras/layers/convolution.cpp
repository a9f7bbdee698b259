// Convolutions.
#include "import/keras/layers/named_activations.h"
#include "import/keras/layers/spatial.h"

namespace kiln::keras {
namespace {

using namespace ops;

Value convolved_input(Call& call, std::int64_t rank) { return cast(image_input(call, rank), call.float_type()); }

channels_last::Sweep kernel_sweep(Call& call, std::int64_t rank) {
  return sweep_of(call, call.per_axis("kernel_size", rank));
}

Value finish_convolution(Call& call, Value y, const Shape& bias_shape) {
  call.ignore("use_bias");
  return activation_of(call)(image_output(call, plus_bias(y, call.weight("bias", bias_shape))));
}

/// Keras 2 lists `groups` for layers that have none.
void expect_one_group(Call& call) {
  if (call.integer("groups", 1) != 1) unsupported("groups are not supported here");
}

template <int Rank>
Value convolution(Call& call) {
  const Value x = convolved_input(call, Rank);
  const std::int64_t groups = call.per_axis("groups", 1, Ints{1})[0];
  const Value kernel = spatial_kernel(call, "kernel", Rank, floor_div(x.dim(-1), groups), call.integer("filters"));
  Shape shape = x.shape();
  shape.back() = kernel.dim(-2) * groups;
  const Value image = require_shape(x, shape, {"expected ", shape.back(), " channels, not ", x.dim(-1)});
  return finish_convolution(call, channels_last::conv(image, kernel, kernel_sweep(call, Rank)), {kernel.dim(-1)});
}

Value depthwise_step(Call& call, std::int64_t rank) {
  expect_one_group(call);
  const Value x = convolved_input(call, rank);
  const Value kernel = spatial_kernel(call, "kernel", rank, x.dim(-1), call.integer("depth_multiplier", 1));
  return channels_last::depthwise_conv(x, kernel, kernel_sweep(call, rank));
}

template <int Rank>
Value depthwise(Call& call) {
  const Value y = depthwise_step(call, Rank);
  return finish_convolution(call, y, {y.dim(-1)});
}

Variables separable_variables(const Datum& config) {
  return {{"kernel"}, {"pointwise_kernel"}, {"bias", is_set(config, "use_bias", true)}};
}

template <int Rank>
Value separable(Call& call) {
  const Value spread = depthwise_step(call, Rank);
  Shape shape(Rank, 1);
  shape.insert(shape.end(), {spread.dim(-1), call.integer("filters")});
  return finish_convolution(call, channels_last::conv(spread, call.weight("pointwise_kernel", shape), {}),
                            {shape.back()});
}

template <int Rank>
Value transposed(Call& call) {
  expect_one_group(call);
  const Value x = convolved_input(call, Rank);
  const Value kernel = spatial_kernel(call, "kernel", Rank, call.integer("filters"), x.dim(-1));
  const channels_last::Sweep sweep = kernel_sweep(call, Rank);
  const Datum& given = call.attribute("output_padding");
  Shape extents;
  for (int axis = 0; axis < Rank; ++axis) {
    const std::int64_t stride = sweep.strides[axis];
    const Dim reach = (kernel.dim(axis) - 1) * sweep.dilations[axis] + 1;
    Dim last = sweep.same ? stride : max(reach, stride);
    if (!given.is_null()) {
      last = (sweep.same ? mod(reach, 2) : reach) + (given.is(Datum::Kind::kList) ? given.at(axis) : given).integer();
    }
    extents.push_back((x.dim(axis + 1) - 1) * stride + last);
  }
  return finish_convolution(call, channels_last::conv_transpose(x, kernel, extents, sweep), {kernel.dim(-2)});
}

/// A convolution with a kernel of its own at each position.
template <int Rank>
Value locally_connected(Call& call) {
  if (call.integer("implementation", 1) != 1) unsupported("only implementation = 1 is supported");
  if (call.is_channels_first()) unsupported("channels_first is not supported");
  const Value x = convolved_input(call, Rank);
  const Shape sizes = to_shape(call.per_axis("kernel_size", Rank));
  const Value windows = channels_last::patches(x, scalar_like(x, 0), sizes, kernel_sweep(call, Rank));
  Shape shape(windows.shape().begin(), windows.shape().begin() + 1 + Rank);
  const Dim positions = product({shape.begin() + 1, shape.end()});
  const Dim features = product(sizes) * x.dim(-1);
  shape.emplace_back(call.integer("filters"));
  const Value kernel = call.weight("kernel", {positions, features, shape.back()});
  const Value y = contract(reshape(windows, {x.dim(0), positions, features}), kernel, {"bpf", "pfo", "bpo"});
  return finish_convolution(call, reshape(y, shape), {shape.begin() + 1, shape.end()});
}

}  // namespace

LayerClasses convolution_layers() {
  return {
      {"Conv1D", convolution<1>, kernel_and_bias},
      {"Conv1DTranspose", transposed<1>, kernel_and_bias},
      {"Conv2D", convolution<2>, kernel_and_bias},
      {"Conv2DTranspose", transposed<2>, kernel_and_bias},
      {"Conv3D", convolution<3>, kernel_and_bias},
      {"Conv3DTranspose", transposed<3>, kernel_and_bias},
      {"DepthwiseConv1D", depthwise<1>, kernel_and_bias},
      {"DepthwiseConv2D", depthwise<2>, kernel_and_bias},
      {"LocallyConnected1D", locally_connected<1>, kernel_and_bias},
      {"LocallyConnected2D", locally_connected<2>, kernel_and_bias},
      {"SeparableConv1D", separable<1>, separable_variables},
      {"SeparableConv2D", separable<2>, separable_variables},
  };
}

}  // namespace kiln::keras
