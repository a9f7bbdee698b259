// The operators on images, whose channels come first or last.
#include "import/caffe2/operators.h"
#include "ops/box_selection.h"
#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/resize.h"
#include "ops/upsampling.h"

namespace kiln::caffe2 {
namespace {

using namespace network;
using namespace ops;

/// Weights have the order too.
Value channels_first(Call& call, Value x) { return has_channels_last(call) ? move_axis(x, -1, 1) : x; }

template <Value (*layer)(Call&, Value)>
Value in_order(Call& call) {
  expect_rank(call.input(0), 2);
  const Value y = layer(call, channels_first(call, call.input(0)));
  return has_channels_last(call) ? move_axis(y, 1, -1) : y;
}

/// Given as `NAME`, as `NAMEs`, or as `NAME_h` and `NAME_w`.
Ints spatial(Call& call, const std::string& name, Value x, std::optional<std::int64_t> fallback = {}) {
  if (call.has(name + "_h")) return {call.integer(name + "_h"), call.integer(name + "_w")};
  return call.per_axis(call.has(name + "s") ? name + "s" : name, x.rank() - 2, fallback);
}

enum class LegacyPadding { kNone, kValid, kSame, kCaffe };

LegacyPadding legacy_padding(Call& call) {
  return static_cast<LegacyPadding>(std::clamp<std::int64_t>(call.integer("legacy_pad", 0), 0, 3));
}

Sliding sliding_of(Call& call, Value x, const Shape& sizes) {
  const std::int64_t count = x.rank() - 2;
  const Ints pads = call.has("pad_t") ? Ints{call.integer("pad_t"), call.integer("pad_l"), call.integer("pad_b"),
                                             call.integer("pad_r")}
                                      : call.per_axis(call.has("pads") ? "pads" : "pad", 2 * count, 0);
  const auto middle = pads.begin() + std::ssize(pads) / 2;
  Sliding sliding{
      spatial(call, "stride", x, 1), spatial(call, "dilation", x, 1), {pads.begin(), middle}, {middle, pads.end()}};
  if (legacy_padding(call) == LegacyPadding::kSame) pad_same(sliding, x, sizes);
  return sliding;
}

Value kernel_of(Call& call, Value x) {
  const Value weights = channels_first(call, of_rank(call.input(1), x.rank()));
  const Shape sizes(weights.shape().begin() + 2, weights.shape().end());
  if (to_shape(spatial(call, "kernel", x)) != sizes)
    fail("its weight has the shape ", weights.shape(), ", but its kernel is ", spatial(call, "kernel", x));
  return weights;
}

Value convolution(Call& call, Value x) {
  const Value weights = kernel_of(call, x);
  const Sliding sliding = sliding_of(call, x, {weights.shape().begin() + 2, weights.shape().end()});
  return with_bias(conv(x, weights, sliding, call.integer("group", 1)), call.optional_input(2));
}

Value transposed_convolution(Call& call, Value x) {
  if (legacy_padding(call) != LegacyPadding::kNone) unsupported("legacy_pad is not supported");
  Sliding sliding = sliding_of(call, x, {});
  const Ints more = spatial(call, "adj", x, 0);
  for (std::size_t i = 0; i < std::min(more.size(), sliding.after.size()); ++i)
    sliding.after[i] = sliding.after[i] - more[i];
  return with_bias(conv_transpose(x, kernel_of(call, x), sliding, call.integer("group", 1)), call.optional_input(2));
}

/// To round as Caffe does, Caffe2 adds whole strides of padding.
template <bool is_max>
Value pool(Call& call, Value x) {
  const bool counts_padding = call.flag("count_include_pad");
  if (call.flag("global_pooling")) {
    sliding_of(call, x, Shape(x.rank() - 2, 1));
    spatial(call, "kernel", x, 0);
    return is_max ? reduce(Function::kMax, x, axes_between(2, x.rank()), kKeepDims)
                  : mean(x, axes_between(2, x.rank()), kKeepDims);
  }
  const Shape sizes = to_shape(spatial(call, "kernel", x));
  const Pooling windows{sizes, sliding_of(call, x, sizes), legacy_padding(call) == LegacyPadding::kCaffe};
  if (windows.ceil_mode && counts_padding) unsupported("count_include_pad with Caffe's rounding is not supported");
  const Value y = is_max ? max_pool(x, windows) : average_pool(x, windows, counts_padding);
  const bool is_padded = windows.sliding.before != Shape(sizes.size());
  return windows.ceil_mode && !is_padded ? with_late_windows(y, x, windows, is_max ? -greatest_finite(x.dtype()) : 0)
                                         : y;
}

Value spatial_bn(Call& call, Value x) {
  if (!call.flag("is_test")) unsupported("it must have is_test");
  call.ignore("num_batches");
  return batch_norm(x, call.input(1), call.input(2), call.input(3), call.input(4), call.real("epsilon", 1e-5));
}

Value instance_norm(Call& call, Value x) {
  return scaled(standardize(x, axes_between(2, x.rank()), call.real("epsilon", 1e-5)), call.input(1), call.input(2));
}

Value group_norm(Call& call, Value x) {
  call.ignore("is_test");
  return scaled(reshape(standardize_groups(x, call.integer("group", 32), call.real("epsilon", 1e-5)), x.shape()),
                call.input(1), call.input(2));
}

Value affine_channel(Call& call, Value x) {
  call.ignore("is_learnable");
  return scaled(x, call.input(1), call.input(2));
}

Value lrn(Call& call, Value x) {
  return local_response_norm(x, 1, call.integer("size"), call.real("alpha"), call.real("beta"), call.real("bias", 1));
}

Value prelu(Call& call, Value x) { return rectified(x, x * aligned_at(flattened(call.input(1)), x, 1)); }

Value channel_shuffle(Call& call, Value x) {
  call.ignore("kernel");
  return shuffle_channels(x, call.integer("group", 1));
}

Value pad_image(Call& call, Value x) {
  Sliding amounts = sliding_of(call, of_rank(x, 4), {1, 1});
  for (Shape* end : {&amounts.before, &amounts.after}) end->insert(end->begin(), 2, 0);
  const Value fill = scalar_like(x, call.real("value", 0));
  const auto border = call.choice<std::optional<Border>>(
      "mode", {{"constant", {}}, {"edge", Border::kEdge}, {"reflect", Border::kReflect}});
  return border ? extend(x, *border, amounts.before, amounts.after) : pad(x, fill, amounts.before, amounts.after);
}

Value resize_nearest(Call& call, Value x) {
  const auto extent = [&](std::int64_t axis, const char* name) -> NewExtent {
    const double scale = call.real(name, 1);
    return {axis, call.evaluator().extents(cast(real_extent(call.graph(), x.dim(axis)) * scale, DType::kInt64))[0],
            scale};
  };
  return resize_to_nearest(of_rank(x, 4), {extent(2, "height_scale"), extent(3, "width_scale")}, false);
}

Value aligned_pooling(Call& call, Value x) {
  Regions regions = numbered_regions(call.input(1), call.real("spatial_scale", 1),
                                     {call.integer("pooled_h", 1), call.integer("pooled_w", 1)});
  if (call.flag("aligned")) regions.corners = regions.corners - 0.5;
  return roi_align(x, regions, {std::max<std::int64_t>(call.integer("sampling_ratio", -1), 0), !call.flag("aligned")});
}

}  // namespace

bool has_channels_last(Call& call) { return call.choice<bool>("order", {{"NCHW", false}, {"NHWC", true}}); }

Rows image_operators() {
  return {{"Conv", in_order<convolution>},
          {"ConvRelu", [](Call& call) { return relu(in_order<convolution>(call)); }},
          {"ConvTranspose", in_order<transposed_convolution>},
          {"MaxPool", in_order<pool<true>>},
          {"AveragePool", in_order<pool<false>>},
          {"SpatialBN", in_order<spatial_bn>},
          {"InstanceNorm", in_order<instance_norm>},
          {"GroupNorm", in_order<group_norm>},
          {"AffineChannel", in_order<affine_channel>},
          {"LRN", in_order<lrn>},
          {"PRelu", in_order<prelu>},
          {"ChannelShuffle", in_order<channel_shuffle>},
          {"PadImage", in_order<pad_image>},
          {"ResizeNearest", in_order<resize_nearest>},
          {"RoIAlign", in_order<aligned_pooling>},
          {"NCHW2NHWC", [](Call& call) { return move_axis(call.input(0), 1, -1); }},
          {"NHWC2NCHW", [](Call& call) { return move_axis(call.input(0), -1, 1); }}};
}

}  // namespace kiln::caffe2
