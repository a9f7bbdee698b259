// Convolutions and pools. Each also takes an image without a batch axis.
#include "import/pytorch/operators/operators.h"
#include "ops/adaptive_pool.h"
#include "ops/deformable_conv.h"
#include "ops/overlap_add.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// A list with an element for each spatial axis, where one stands for all.
Shape per_axis(Call& call, std::string_view name, std::size_t spatial, const Shape& fallback) {
  Shape values = call.has(name) ? call.sizes(name) : Shape();
  if (values.empty()) values = fallback;
  if (values.size() == 1) values.resize(spatial, Dim(values[0]));
  if (values.size() != spatial) fail("its ", name, " ", values, " does not suit ", spatial, " spatial axes");
  return values;
}

/// Applies `function` to `x` with a batch axis.
Value on_batch(Value x, std::size_t spatial, const std::function<Value(Value)>& function) {
  return x.rank() == spatial + 1 ? squeeze(function(expand_dims(x, {0})), {0}) : function(x);
}

Value convolved(Call& call, bool is_transposed) {
  call.ignore({"benchmark", "deterministic", "cudnn_enabled", "allow_tf32"});
  const Value weights = call.operand("weight");
  expect_rank(weights, 3);
  const std::size_t spatial = weights.rank() - 2;
  const std::int64_t groups = call.integer("groups", 1);
  Sliding sliding = sliding_of(call, spatial);
  const Shape extra = per_axis(call, "output_padding", spatial, {0});
  return on_batch(call.operand(), spatial, [&](Value x) {
    if (call.attribute("padding").is(Datum::Kind::kText) &&
        call.choice<bool>("padding", {{"valid", false}, {"same", true}})) {
      pad_same(sliding, x, {weights.shape().begin() + 2, weights.shape().end()});
    }
    for (std::size_t axis = 0; is_transposed && axis < spatial; ++axis)
      sliding.after[axis] = sliding.after[axis] - extra[axis];
    const Value y = (is_transposed ? conv_transpose : conv)(x, weights, sliding, groups);
    return call.has("bias") ? y + per_channel(call.operand("bias"), y) : y;
  });
}

Value convolution(Call& call) { return convolved(call, call.flag("transposed")); }
Value transposed_convolution(Call& call) { return convolved(call, true); }

template <std::size_t kSpatial>
Values maximum_pool(Call& call) {
  const Pooling pooling = pooling_of(call, kSpatial);
  const Value y = on_batch(call.self(), kSpatial, [&](Value x) { return max_pool(x, pooling); });
  if (call.result_count() == 1) return {y};
  return {y, on_batch(call.self(), kSpatial, [&](Value x) { return max_pool_positions(x, pooling); })};
}

template <std::size_t kSpatial>
Value mean_pool(Call& call) {
  const Pooling pooling = pooling_of(call, kSpatial);
  const bool counts_padding = call.flag("count_include_pad", true);
  return on_batch(call.operand(), kSpatial, [&](Value x) {
    if (call.has("divisor_override")) return sum_pool(x, pooling) / call.operand("divisor_override");
    return average_pool(x, pooling, counts_padding);
  });
}

template <std::size_t kSpatial>
Value adaptive_mean_pool(Call& call) {
  return adaptive_average_pool(call.operand(), per_axis(call, "output_size", kSpatial, {}));
}

template <std::size_t kSpatial>
Values adaptive_maximum_pool(Call& call) {
  const Shape extents = per_axis(call, "output_size", kSpatial, {});
  return {adaptive_max_pool(call.self(), extents), adaptive_max_pool_positions(call.self(), extents)};
}

Value unpooled(Call& call) {
  call.ignore({"stride", "padding"});
  const Shape extents = call.sizes("output_size");
  return put_in_planes(call.self(), call.tensor("indices"), extents, std::nullopt);
}

Value image_to_columns(Call& call) {
  const Shape sizes = per_axis(call, "kernel_size", 2, {});
  const Sliding sliding = sliding_of(call, 2);
  return on_batch(call.self(), 2, [&](Value x) { return window_columns(x, sizes, sliding); });
}

Value columns_to_image(Call& call) {
  return on_batch(call.self(), 1, [&](Value x) {
    return overlap_add(x, per_axis(call, "output_size", 2, {}), per_axis(call, "kernel_size", 2, {}),
                       sliding_of(call, 2));
  });
}

Value deformed_convolution(Call& call) {
  const auto pair = [&](const std::string& name) { return Ints{call.integer(name + "_h"), call.integer(name + "_w")}; };
  const Sliding sliding{pair("stride"), pair("dilation"), to_shape(pair("pad")), to_shape(pair("pad"))};
  const Value mask = call.operand("mask");
  const Deformation deformation{call.operand("offset"), call.flag("use_mask") ? mask : Value(),
                                call.integer("offset_groups")};
  const Value y = deformable_conv(call.operand(), call.operand("weight"), deformation, sliding, call.integer("groups"));
  return y + per_channel(call.operand("bias"), y);
}

}  // namespace

Sliding sliding_of(Call& call, std::size_t spatial, const Ints& strides) {
  const bool is_named = call.attribute("padding").is(Datum::Kind::kText);
  const Shape padding = is_named ? Shape(spatial) : per_axis(call, "padding", spatial, {0});
  return {to_ints(per_axis(call, "stride", spatial, to_shape(strides))),
          to_ints(per_axis(call, "dilation", spatial, {1})), padding, padding};
}

Pooling pooling_of(Call& call, std::size_t spatial) {
  const Shape sizes = per_axis(call, "kernel_size", spatial, {});
  return {sizes, sliding_of(call, spatial, to_ints(sizes)), call.flag("ceil_mode")};
}

Value put_in_planes(Value x, Value positions, const Shape& extents, std::optional<Function> combiner) {
  expect_rank(x, std::ssize(extents));
  Shape shape(x.shape().begin(), x.shape().end() - std::ssize(extents));
  const Shape rows{product(shape), product({x.shape().begin() + std::ssize(shape), x.shape().end()})};
  const Value zeros = full(x.graph(), {x.dtype(), {rows[0], product(extents)}}, 0);
  shape.insert(shape.end(), extents.begin(), extents.end());
  return reshape(scatter(zeros, reshape(x, rows), {coordinate(x.graph(), rows, 0), reshape(positions, rows)}, combiner),
                 shape);
}

Operators windowed_operators() {
  return {
      {"_adaptive_avg_pool2d", adaptive_mean_pool<2>},
      {"_adaptive_avg_pool3d", adaptive_mean_pool<3>},
      {"_convolution", convolution},
      {"adaptive_avg_pool1d", adaptive_mean_pool<1>},
      {"adaptive_avg_pool2d", adaptive_mean_pool<2>},
      {"adaptive_avg_pool3d", adaptive_mean_pool<3>},
      {"adaptive_max_pool1d", adaptive_maximum_pool<1>},
      {"adaptive_max_pool2d", adaptive_maximum_pool<2>},
      {"adaptive_max_pool3d", adaptive_maximum_pool<3>},
      {"avg_pool1d", mean_pool<1>},
      {"avg_pool2d", mean_pool<2>},
      {"avg_pool3d", mean_pool<3>},
      {"col2im", columns_to_image},
      {"conv1d", convolution},
      {"conv2d", convolution},
      {"conv3d", convolution},
      {"conv_transpose1d", transposed_convolution},
      {"conv_transpose2d", transposed_convolution},
      {"conv_transpose3d", transposed_convolution},
      {"convolution", convolution},
      {"im2col", image_to_columns},
      {"max_pool1d", maximum_pool<1>},
      {"max_pool1d_with_indices", maximum_pool<1>},
      {"max_pool2d", maximum_pool<2>},
      {"max_pool2d_with_indices", maximum_pool<2>},
      {"max_pool3d", maximum_pool<3>},
      {"max_pool3d_with_indices", maximum_pool<3>},
      {"max_unpool2d", unpooled},
      {"max_unpool3d", unpooled},
      {"torchvision.deform_conv2d", deformed_convolution},
  };
}

}  // namespace kiln::pytorch
