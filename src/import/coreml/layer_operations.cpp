// The operations of an ML program that are layers of networks, and those that unpack weights.
#include <bit>
#include <cmath>

#include "import/coreml/operations.h"
#include "ops/attention.h"
#include "ops/blocks.h"
#include "ops/grid_sampling.h"
#include "ops/operands.h"
#include "ops/recurrent_cells.h"
#include "ops/resize.h"
#include "ops/upsampling.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;

Ints or_ones(Operation& call, const char* role) {
  const Ints given = call.known_integers(role);
  return given.empty() ? Ints(std::max<std::int64_t>(call.x().rank() - 2, 0), 1) : given;
}

/// The padding is a pair for each spatial axis, and counts only if it is "custom".
Sliding sliding_of(Operation& call, const Shape& sizes) {
  Sliding sliding{or_ones(call, "strides"), or_ones(call, "dilations"), Shape(sizes.size()), Shape(sizes.size())};
  const Ints amounts = call.known_integers("pad");
  const std::string kind = call.text("pad_type", "valid");
  if (kind == "custom" && amounts.size() != 2 * sizes.size())
    fail("it needs two amounts of padding for each of ", sizes);
  for (std::size_t i = 0; kind == "custom" && i < amounts.size(); ++i)
    (i % 2 == 0 ? sliding.before : sliding.after)[i / 2] = amounts[i];
  if (kind.starts_with("same")) pad_same(sliding, call.x(), sizes, kind == "same_lower");
  return sliding;
}

Shape kernel_of(Operation& call) {
  expect_rank(call.x(), 3);
  const Value weights = of_rank(call.operand("weight"), call.x().rank());
  return {weights.shape().begin() + 2, weights.shape().end()};
}

Value convolution(Operation& call) {
  return with_bias(
      conv(call.x(), call.operand("weight"), sliding_of(call, kernel_of(call)), call.known_integer("groups", 1)),
      call.optional_operand("bias"));
}

Value transposed_convolution(Operation& call) {
  const Value x = call.x();
  const Shape sizes = kernel_of(call);
  Sliding sliding = sliding_of(call, sizes);
  const Ints shape = call.known_integers("output_shape");
  const bool is_same = call.text("pad_type", "valid").starts_with("same");
  const bool is_sized = std::ssize(shape) == x.rank();
  for (std::size_t i = 0;
       (is_same || is_sized) && i < std::min({sizes.size(), sliding.strides.size(), sliding.dilations.size()}); ++i) {
    const Dim whole = (x.dim(i + 2) - 1) * sliding.strides[i] + (sizes[i] - 1) * sliding.dilations[i] + 1;
    const Dim excess = whole - (is_sized ? shape[i + 2] : x.dim(i + 2) * sliding.strides[i]);
    if (is_same) sliding.before[i] = floor_div(max(excess, 0), 2);
    sliding.after[i] = excess - sliding.before[i];
  }
  return with_bias(conv_transpose(x, call.operand("weight"), sliding, call.known_integer("groups", 1)),
                   call.optional_operand("bias"));
}

Pooling pooling_of(Operation& call) {
  const Shape sizes = to_shape(call.known_integers("kernel_sizes"));
  return {sizes, sliding_of(call, sizes), call.is("ceil_mode")};
}

Value multiply(Operation& call) {
  const auto operand = [&](const std::string& role) {
    return call.is("transpose_" + role) ? swap_axes(call.operand(role), -1, -2) : call.operand(role);
  };
  return matmul(operand("x"), operand("y"));
}

Value attention(Operation& call) {
  const Value mask = call.optional_operand("attn_mask");
  const bool is_flags = mask && mask.dtype() == DType::kBool;
  const auto heads = [&](const char* role) { return with_rank(call.operand(role), 4); };
  const Value y = attend(heads("query"), heads("key"), heads("value"),
                         {.bias = is_flags ? Value() : mask, .visible = is_flags ? mask : Value()})
                      .output;
  return call.operand("query").rank() == 3 ? squeeze(y, {0}) : y;
}

Value normalize_batch(Operation& call) {
  const Value mean = call.operand("mean");
  const auto or_all = [&](const char* role, double value) {
    return call.optional_operand(role) ? call.operand(role) : full(call.graph(), mean.type(), value);
  };
  return batch_norm(call.x(), or_all("gamma", 1), or_all("beta", 0), mean, call.operand("variance"),
                    call.known_real("epsilon", 1e-5));
}

Value instance_norm(Operation& call) {
  const Value y = standardize(call.x(), axes_between(2, call.x().rank()), call.known_real("epsilon", 1e-5));
  return scaled(y, call.optional_operand("gamma"), call.optional_operand("beta"));
}

Value layer_norm(Operation& call) {
  const Value x = call.x();
  const Ints axes =
      call.optional_operand("axes") ? normalize_axes(call.known_integers("axes"), x.rank()) : axes_between(0, x.rank());
  Shape shape(x.rank(), 1);
  for (const std::int64_t axis : axes) shape[axis] = x.dim(axis);
  Value y = standardize(x, axes, call.known_real("epsilon", 1e-5));
  if (call.optional_operand("gamma")) y = y * reshape(call.operand("gamma"), shape);
  return call.optional_operand("beta") ? y + reshape(call.operand("beta"), shape) : y;
}

Value l2_norm(Operation& call) {
  return call.x() / sqrt(sum(squared(call.x()), {-3, -2, -1}, kKeepDims) + call.known_real("epsilon", 1e-6));
}

Value lrn(Operation& call) {
  return local_response_norm(call.x(), 1, call.known_integer("size"), call.known_real("alpha", 1e-4),
                             call.known_real("beta", 0.75), call.known_real("k", 1));
}

/// By the factors, or to the target sizes.
std::vector<NewExtent> new_extents(Operation& call, Value x) {
  const auto extent = [&](std::int64_t axis, const std::string& name) -> NewExtent {
    if (call.optional_operand("target_size_" + name)) return {axis, call.known_integer("target_size_" + name)};
    const Value scaled = real_extent(call.graph(), x.dim(axis)) * call.known_real("scale_factor_" + name, 1);
    return {axis, call.evaluator().extents(cast(scaled, DType::kInt64))[0]};
  };
  return {extent(2, "height"), extent(3, "width")};
}

Value nearest(Operation& call) {
  return on_images(call.x(), [&](Value x) { return resize_to_nearest(x, new_extents(call, x), false); });
}

Value bilinear(Operation& call, Grid grid) {
  return on_images(call.x(), [&](Value x) {
    const std::vector<NewExtent> extents = new_extents(call, x);
    return resize_bilinear(x, {extents[0].extent, extents[1].extent}, grid);
  });
}

Value upsample_bilinear(Operation& call) {
  const bool has_centers = call.known_integer("half_pixel_centers", 1) != 0;
  return bilinear(call, call.known_integer("align_corners", 1) != 0 ? Grid::kCorners
                        : has_centers                               ? Grid::kCenters
                                                                    : Grid::kFromStart);
}

Value resize_by_mode(Operation& call) {
  return bilinear(call, call.choice<Grid>("sampling_mode", {{"DEFAULT", Grid::kFromStart},
                                                            {"STRICT_ALIGN_CORNERS", Grid::kCorners},
                                                            {"UNALIGN_CORNERS", Grid::kCenters}}));
}

Value resample(Operation& call) {
  using enum GridSampling::Outside;
  if (call.text("coordinates_mode") != "normalized_minus_one_to_one" || call.known_real("padding_value", 0) != 0)
    unsupported("its coordinates must run from -1 to 1, and its padding be 0");
  return grid_sample(call.x(), call.operand("coordinates"),
                     {call.choice<Interpolation>("sampling_mode", {{"bilinear", Interpolation::kLinear}}),
                      call.choice<GridSampling::Outside>(
                          "padding_mode", {{"constant", kZeros}, {"border", kEdge}, {"reflection", kReflection}}),
                      call.is("align_corners")});
}

/// A bidirectional one has the states and the outputs of its two directions side by side.
Values lstm_layer(Operation& call) {
  const auto activation = [&](const char* role, const char* usual) -> Activation {
    const std::map<std::string, Value (*)(Value)> kinds{{"sigmoid", sigmoid}, {"tanh", ops::tanh}, {"relu", relu}};
    if (!kinds.contains(call.text(role, usual)))
      unsupported("the activation ", quote(call.text(role)), " is not supported");
    return kinds.at(call.text(role, usual));
  };
  const LstmCell cell{activation("recurrent_activation", "sigmoid"), activation("cell_activation", "tanh"),
                      activation("activation", "tanh")};
  const std::string direction = call.text("direction", "forward");
  const int count = direction == "bidirectional" ? 2 : 1;
  std::array<Values, 3> parts;
  for (int i = 0; i < count; ++i) {
    const std::string suffix = i == 0 ? "" : "_back";
    const Value weights = of_rank(call.operand("weight_ih" + suffix), 2);
    const Value none = full(call.graph(), {weights.dtype(), {weights.dim(0)}}, 0);
    RecurrentLayer layer{weights, call.operand("weight_hh" + suffix),
                         call.optional_operand("bias" + suffix) ? call.operand("bias" + suffix) : none, none};
    // Its gates are input, forget, output and candidate.
    for (Value* each : {&layer.input_weights, &layer.recurrent_weights, &layer.input_bias})
      *each = concat(permuted(split_evenly(*each, 0, 4), {0, 2, 1, 3}), 0);
    layer.reverse = i == 1 || direction == "reverse";
    const auto state = [&](const char* role) { return split_evenly(call.operand(role), 1, count)[i]; };
    Values results = lstm(call.x(), state("initial_h"), state("initial_c"), layer, cell);
    if (!call.is("output_sequence")) results[0] = expand_dims(results[1], {0});
    for (std::size_t which = 0; which < parts.size(); ++which) parts[which].push_back(results[which]);
  }
  return {concat(parts[0], -1), concat(parts[1], -1), concat(parts[2], -1)};
}

Value affine_dequantize(Operation& call) {
  const Value codes = call.operand("quantized_data");
  const std::int64_t axis = normalize_axes({call.known_integer("axis")}, codes.rank())[0];
  const auto along = [&](const char* role) {
    return aligned_at(flattened(cast(call.operand(role), DType::kFloat32)), codes, axis);
  };
  return (cast(codes, DType::kFloat32) - along("zero_point")) * along("scale");
}

/// Each scale and offset serves a block of the codes.
Value blockwise_dequantize(Operation& call) {
  const Value codes = cast(call.operand("data"), DType::kFloat32);
  const auto spread = [&](const char* role) {
    Value each = cast(of_rank(call.operand(role), codes.rank()), DType::kFloat32);
    for (std::int64_t axis = 0; axis < codes.rank(); ++axis) {
      if (each.dim(axis) != 1) each = repeat(each, axis, floor_div(codes.dim(axis), each.dim(axis)));
    }
    return each;
  };
  return (call.optional_operand("offset") ? codes - spread("offset") : codes) * spread("scale");
}

/// Before iOS 18 the indices are packed, and the shape is given.
Value look_up(Operation& call) {
  const Value table = flattened(call.operand("lut"));
  const Value indices = call.operand("indices");
  if (!call.optional_operand("shape")) {
    if (call.operand("lut").dim(-2) != table.dim(0)) unsupported("it must have one table of scalars");
    return gather(table, {indices});
  }
  if (!indices->is(Primitive::kConstant)) unsupported("its indices must be a constant");
  const Ints shape = call.known_integers("shape");
  const int bits = std::countr_zero(static_cast<std::uint64_t>(table.dim(0).value()));
  const Tensor codes = unpacked(indices->attributes.tensor("value").bytes(), bits, product(to_shape(shape)).value(),
                                BitOrder::kLowFirst);
  return gather(table, {constant(call.graph(), codes.reshaped(shape))});
}

Values classify(Operation& call) {
  call.ignore("classes");  // if they are text
  return classified(call.operand("probabilities"), call.optional_operand("classes"));
}

}  // namespace

OperationRows layer_operations() {
  return {
      {"conv", convolution},
      {"conv_transpose", transposed_convolution},
      {"matmul", multiply},
      {"scaled_dot_product_attention", attention},
      {"linear",
       [](Operation& call) { return dense(call.x(), call.operand("weight"), call.optional_operand("bias")); }},
      {"einsum", [](Operation& call) { return einsum(call.text("equation"), call.operands("values")); }},
      {"max_pool", [](Operation& call) { return max_pool(call.x(), pooling_of(call)); }},
      {"avg_pool",
       [](Operation& call) {
         return average_pool(call.x(), pooling_of(call), !call.is("exclude_padding_from_average"));
       }},
      {"batch_norm", normalize_batch},
      {"instance_norm", instance_norm},
      {"layer_norm", layer_norm},
      {"l2_norm", l2_norm},
      {"local_response_norm", lrn},
      {"softmax", [](Operation& call) { return softmax(call.x(), {call.known_axis(-1)}); }},
      {"upsample_nearest_neighbor", nearest},
      {"resize_nearest_neighbor", nearest},
      {"upsample_bilinear", upsample_bilinear},
      {"resize_bilinear", resize_by_mode},
      {"pixel_shuffle",
       [](Operation& call) {
         return depth_to_space(call.x(), call.known_integer("upscale_factor"), DepthOrder::kChannelFirst);
       }},
      {"pixel_unshuffle",
       [](Operation& call) {
         return space_to_depth(call.x(), call.known_integer("downscale_factor"), DepthOrder::kChannelFirst);
       }},
      {"depth_to_space",
       [](Operation& call) {
         return depth_to_space(call.x(), call.known_integer("block_size"), DepthOrder::kBlockFirst);
       }},
      {"space_to_depth",
       [](Operation& call) {
         return space_to_depth(call.x(), call.known_integer("block_size"), DepthOrder::kBlockFirst);
       }},
      {"resample", resample},
      {"lstm", lstm_layer},
      {"classify", classify},
      {"constexpr_cast",
       [](Operation& call) {
         call.ignore("output_dtype");
         return call.operand("source_val");
       }},
      {"constexpr_affine_dequantize", affine_dequantize},
      {"constexpr_blockwise_shift_scale", blockwise_dequantize},
      {"constexpr_lut_to_dense", look_up},
  };
}

}  // namespace kiln::coreml
