// The layers of networks, which mean what PyTorch's do.
#include "import/oneflow/operations.h"
#include "ops/adaptive_pool.h"
#include "ops/rectifiers.h"
#include "ops/resize.h"
#include "ops/statistics.h"
#include "ops/upsampling.h"

namespace kiln::oneflow {
namespace {

using namespace network;
using namespace ops;

Value image_of(Call& call) { return call.choice<Value>("data_format", {{"channels_first", call.input(0)}}); }

Sliding convolution_sliding(Call& call) {
  call.ignore({"filters", "kernel_size"});
  return padded(call.all_integers("strides"), call.all_integers("dilation_rate"), call.all_integers("padding_before"));
}

Value convolution(Call& call) {
  return with_bias(conv(image_of(call), call.input(1), convolution_sliding(call), call.integer("groups", 1)),
                   call.optional_input(2));
}

Value deconvolution(Call& call) {
  Sliding sliding = convolution_sliding(call);
  const Ints more = call.per_axis("output_padding", std::ssize(sliding.after), 0);
  for (std::size_t i = 0; i < more.size(); ++i) sliding.after[i] = sliding.after[i] - more[i];
  return conv_transpose(image_of(call), call.input(1), sliding, call.integer("groups", 1));
}

Pooling pooling_of(Call& call) {
  const Ints sizes = call.all_integers("kernel_size");
  call.ignore("return_indices");
  return {to_shape(sizes),
          padded(call.all_integers("stride"), call.per_axis("dilation", std::ssize(sizes), 1),
                 call.all_integers("padding")),
          call.flag("ceil_mode")};
}

Value average(Call& call) {
  const bool counts_padding = call.flag("count_include_pad");
  const double divisor = call.real("divisor_override", 0);
  return divisor != 0 ? sum_pool(image_of(call), pooling_of(call)) / divisor
                      : average_pool(image_of(call), pooling_of(call), counts_padding);
}

Value normalize_batch(Call& call) {
  if (call.flag("training")) unsupported("it was saved in training mode");
  const std::int64_t axis = call.axis("axis", call.input(0));
  return move_axis(batch_norm(move_axis(call.input(0), axis, 1), call.input(3), call.input(4), call.input(1),
                              call.input(2), call.real("epsilon")),
                   1, axis);
}

Value l2_normalize(Call& call) {
  const Value x = call.input(0);
  return x / sqrt(maximum(sum(x * x, {call.integer("axis")}, kKeepDims), scalar_like(x, call.real("epsilon"))));
}

std::vector<NewExtent> new_extents(Call& call) {
  const Value x = of_rank(image_of(call), 4);
  const Ints sizes = call.per_axis("output_size", 2, 0);
  const auto extent = [&](std::int64_t axis, const char* name) -> NewExtent {
    const double scale = call.real(name);
    if (sizes[axis - 2] > 0) return {axis, sizes[axis - 2]};
    return {axis, call.evaluator().extents(cast(real_extent(call.graph(), x.dim(axis)) * scale, DType::kInt64))[0],
            scale};
  };
  return {extent(2, "height_scale"), extent(3, "width_scale")};
}

Value pad_with_constant(Call& call) {
  const Value x = call.input(0);
  const double real = call.real("floating_constant_value");
  const double whole = call.real("integral_constant_value");
  call.ignore("padding");
  return pad_or_crop(x, scalar_like(x, is_float(x.dtype()) ? real : whole),
                     to_shape(call.all_integers("padding_before")), to_shape(call.all_integers("padding_after")));
}

/// The amounts start with those of the last axis.
template <Border border>
Value pad_with_border(Call& call) {
  const Value x = call.input(0);
  const Ints amounts = call.per_axis("padding", 2 * (x.rank() - 2));
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < amounts.size(); ++i) (i % 2 == 0 ? before : after)[x.rank() - 1 - i / 2] = amounts[i];
  return extend(x, border, before, after);
}

Value multiply(Call& call) {
  const auto operand = [&](int which, const char* name) {
    return call.flag(name) ? swap_axes(call.input(which), -1, -2) : call.input(which);
  };
  return affine(matmul(operand(0, "transpose_a"), operand(1, "transpose_b")), call.real("alpha", 1), 0);
}

Value threshold(Call& call) {
  const Value x = call.input(0);
  return where(less_equal(x, scalar_like(x, call.real("threshold_val"))), scalar_like(x, call.real("value")), x);
}

}  // namespace

Rows layer_operators() {
  return {
      {"conv", convolution},
      {"deconv", deconvolution},
      {"bias_add",
       [](Call& call) {
         return call.input(0) + aligned_at(call.input(1), call.input(0), call.axis("axis", call.input(0)));
       }},
      {"matmul", multiply},
      {"batch_matmul", multiply},
      {"broadcast_matmul", multiply},
      {"max_pool", [](Call& call) { return max_pool(image_of(call), pooling_of(call)); }},
      {"avg_pool", average},
      {"adaptive_avg_pool",
       [](Call& call) { return adaptive_average_pool(image_of(call), to_shape(call.all_integers("output_size"))); }},
      {"adaptive_max_pool",
       [](Call& call) { return adaptive_max_pool(image_of(call), to_shape(call.all_integers("output_size"))); }},
      {"normalization", normalize_batch},
      {"normalization_infer", normalize_batch},
      {"l2_normalize", l2_normalize},
      {"upsample_nearest", [](Call& call) { return resize_to_nearest(call.input(0), new_extents(call), false); }},
      {"upsample_bilinear",
       [](Call& call) {
         return resize_smoothly(call.input(0), new_extents(call), {.align_corners = call.flag("align_corners")});
       }},
      {"pad", pad_with_constant},
      {"reflection_pad", pad_with_border<Border::kReflect>},
      {"replication_pad", pad_with_border<Border::kEdge>},
      {"softmax", [](Call& call) { return softmax(call.input(0), {-1}); }},
      {"log_softmax", [](Call& call) { return log_softmax(call.input(0), {-1}); }},
      {"relu", applied<relu>},
      {"sigmoid", applied<sigmoid>},
      {"sigmoid_v2", applied<sigmoid>},
      {"gelu", applied<gelu>},
      {"silu", applied<silu>},
      {"mish", applied<mish>},
      {"selu", applied<standard_selu>},
      {"softsign", applied<softsign>},
      {"hardswish", applied<hard_swish>},
      {"log_sigmoid", applied<log_sigmoid>},
      {"hardsigmoid", [](Call& call) { return hard_sigmoid(call.input(0), 1.0 / 6, 0.5); }},
      {"hardtanh", [](Call& call) { return clamp(call.input(0), call.real("min_val"), call.real("max_val")); }},
      {"leaky_relu", [](Call& call) { return leaky_relu(call.input(0), call.real("alpha")); }},
      {"elu", [](Call& call) { return elu(call.input(0), call.real("alpha")); }},
      {"celu", [](Call& call) { return celu(call.input(0), call.real("alpha")); }},
      {"softplus",
       [](Call& call) { return scaled_softplus(call.input(0), call.real("beta"), call.real("threshold")); }},
      {"hardshrink", [](Call& call) { return hard_shrink(call.input(0), call.real("lambd")); }},
      {"softshrink", [](Call& call) { return soft_shrink(call.input(0), call.real("alpha")); }},
      {"prelu",
       [](Call& call) {
         return rectified(call.input(0), call.input(0) * aligned_at(call.input(1), call.input(0), 1));
       }},
      {"threshold", threshold},
  };
}

}  // namespace kiln::oneflow
