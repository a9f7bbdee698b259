// Convolutions, and taking an image's windows out or putting them back.
#include "import/paddle/operators/operators.h"
#include "ops/deformable_conv.h"
#include "ops/overlap_add.h"

namespace kiln::paddle {
namespace {

using namespace ops;

Shape kernel_of(Value weights) {
  expect_rank(weights, 3);
  return {weights.shape().begin() + 2, weights.shape().end()};
}

Value convolve(Call& call) {
  const Value x = channels_first(call);
  const Value weights = call.input(1);
  return in_data_format(call, conv(x, weights, sliding_of(call, x, kernel_of(weights)), call.integer("groups", 1)));
}

Value convolve_transposed(Call& call) {
  const Value x = channels_first(call);
  const Value weights = call.input(1);
  const Shape sizes = kernel_of(weights);
  Sliding sliding = sliding_of(call, x, sizes);
  const Shape extents = call.evaluator().extents(call.list(2, "output_size"));
  const Ints extra = call.integers("output_padding", Ints());
  if ((!extents.empty() && extents.size() != sizes.size()) || (!extra.empty() && extra.size() != sizes.size())) {
    fail("the output size ", extents, " and padding ", extra, " do not suit ", x.shape());
  }
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Dim whole = (x.dim(i + 2) - 1) * sliding.strides[i] + (sizes[i] - 1) * sliding.dilations[i] + 1;
    if (!extra.empty()) sliding.after[i] = sliding.after[i] - extra[i];
    if (!extents.empty()) sliding.after[i] = whole - sliding.before[i] - extents[i];
  }
  return in_data_format(call, conv_transpose(x, weights, sliding, call.integer("groups", 1)));
}

Value convolve_deformed(Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(2);
  const Deformation deformation{call.input(1), call.optional_input(3), call.integer("deformable_groups", 1)};
  return deformable_conv(x, weights, deformation, sliding_of(call, x, kernel_of(weights)), call.integer("groups", 1));
}

/// Unlike a convolution's, these paddings go top, left, bottom, right.
Sliding folding_of(Call& call) {
  const Shape paddings = to_shape(call.integers("paddings"));
  if (paddings.size() != 4) fail("expected four paddings, not ", paddings);
  return {call.integers("strides"), call.integers("dilations"), {paddings[0], paddings[1]}, {paddings[2], paddings[3]}};
}

Value unfold_windows(Call& call) {
  return window_columns(call.input(0), to_shape(call.integers("kernel_sizes")), folding_of(call));
}

Value fold_windows(Call& call) {
  const Shape extents = to_shape(call.integers("output_sizes"));
  return overlap_add(call.input(0), extents, to_shape(call.integers("kernel_sizes")), folding_of(call));
}

}  // namespace

Operators convolution_operators() {
  return {
      {"conv2d", convolve},
      {"conv2d_transpose", convolve_transposed},
      {"conv3d", convolve},
      {"conv3d_transpose", convolve_transposed},
      {"deformable_conv", convolve_deformed},
      {"depthwise_conv2d", convolve},
      {"depthwise_conv2d_transpose", convolve_transposed},
      {"fold", fold_windows},
      {"unfold", unfold_windows},
  };
}

}  // namespace kiln::paddle
