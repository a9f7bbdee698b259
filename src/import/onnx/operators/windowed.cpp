// Convolutions and pools.
#include "import/onnx/operators/operators.h"
#include "ops/deformable_conv.h"
#include "ops/overlap_add.h"
#include "ops/requirements.h"

namespace kiln::onnx {
namespace {

using namespace ops;

enum class AutoPad { kNotSet, kValid, kSameUpper, kSameLower };

AutoPad auto_pad(Call& call) {
  using enum AutoPad;
  return call.choice<AutoPad>(
      "auto_pad",
      {{"NOTSET", kNotSet}, {"", kNotSet}, {"VALID", kValid}, {"SAME_UPPER", kSameUpper}, {"SAME_LOWER", kSameLower}});
}

bool is_same(AutoPad mode) { return mode == AutoPad::kSameUpper || mode == AutoPad::kSameLower; }

Ints spatial_axes(Value x) {
  expect_rank(x, 3);
  return axes_between(2, x.rank());
}

/// An attribute that has `count` elements.
Ints list_of(Call& call, std::string_view name, std::int64_t fallback, std::size_t count) {
  Ints values = call.integers(name, Ints(count, fallback));
  if (values.size() != count) {
    fail(name, " must have ", count, " elements for ", call.input(0).shape(), ", not ", values);
  }
  return values;
}

Ints per_axis(Call& call, std::string_view name, std::int64_t fallback) {
  return list_of(call, name, fallback, spatial_axes(call.input(0)).size());
}

Sliding explicit_sliding(Call& call, std::size_t spatial) {
  const Ints pads = list_of(call, "pads", 0, 2 * spatial);
  if (auto_pad(call) != AutoPad::kNotSet && pads != Ints(pads.size(), 0)) fail("it has both pads and auto_pad");
  const auto middle = pads.begin() + spatial;
  return {list_of(call, "strides", 1, spatial), list_of(call, "dilations", 1, spatial), Shape(pads.begin(), middle),
          Shape(middle, pads.end())};
}

Sliding explicit_sliding(Call& call) { return explicit_sliding(call, spatial_axes(call.input(0)).size()); }

Sliding sliding_for(Call& call, const Shape& sizes) {
  Sliding sliding = explicit_sliding(call);
  if (is_same(auto_pad(call))) pad_same(sliding, call.input(0), sizes, auto_pad(call) == AutoPad::kSameLower);
  return sliding;
}

Shape kernel_sizes(Call& call, Value weights) {
  expect_rank(weights, 3);
  Shape sizes(weights.shape().begin() + 2, weights.shape().end());
  if (weights.rank() != call.input(0).rank())
    fail("cannot convolve ", call.input(0).shape(), " with ", weights.shape());
  if (!call.has("kernel_shape")) return sizes;
  const Shape declared = to_shape(per_axis(call, "kernel_shape", 1));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    require(call.graph(), sizes[i] - declared[i],
            {"kernel_shape is ", declared, ", but the weights are ", weights.shape()});
  }
  return sizes;
}

Value with_bias(Call& call, Value y) { return call.optional_input(2) ? y + per_channel(call.input(2), y) : y; }

Value convolution(Call& call) { return with_bias(call, convolve(call, call.input(0), call.input(1))); }

Value transposed_convolution(Call& call) {
  const Value x = call.input(0);
  const Shape sizes = kernel_sizes(call, call.input(1));
  const Ints extra = per_axis(call, "output_padding", 0);
  const Ints wanted = per_axis(call, "output_shape", 0);
  Sliding sliding = explicit_sliding(call);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (call.has("output_shape") || is_same(auto_pad(call))) {
      const Dim whole = (x.dim(i + 2) - 1) * sliding.strides[i] + (sizes[i] - 1) * sliding.dilations[i] + 1 + extra[i];
      const Dim total = whole - (call.has("output_shape") ? wanted[i] : x.dim(i + 2) * sliding.strides[i]);
      sliding.before[i] = floor_div(max(total, 0) + (auto_pad(call) == AutoPad::kSameUpper ? 0 : 1), 2);
      sliding.after[i] = total - sliding.before[i];
    }
    sliding.after[i] = sliding.after[i] - extra[i];
  }
  return with_bias(call, conv_transpose(x, call.input(1), sliding, call.integer("group", 1)));
}

Value deformable_convolution(Call& call) {
  const Deformation deformation{widened(call.input(2)), call.optional_input(4) ? widened(call.input(4)) : Value(),
                                call.integer("offset_group", 1)};
  const Sliding sliding = sliding_for(call, kernel_sizes(call, call.input(1)));
  Value y =
      deformable_conv(widened(call.input(0)), widened(call.input(1)), deformation, sliding, call.integer("group", 1));
  if (call.optional_input(3)) y = y + per_channel(widened(call.input(3)), y);
  return cast(y, call.input(0).dtype());
}

Value columns_to_image(Call& call) {
  const Shape extents = call.evaluator().extents(call.input(1));
  const Shape sizes = call.evaluator().extents(call.input(2));
  if (extents.empty() || extents.size() != sizes.size())
    fail("blocks of ", sizes, " do not suit an image of ", extents);
  return overlap_add(call.input(0), extents, sizes, explicit_sliding(call, extents.size()));
}

Pooling pooling(Call& call) {
  const Shape sizes = to_shape(call.integers("kernel_shape"));
  // With auto_pad, the specification gives the same size for either rounding.
  return {sizes, sliding_for(call, sizes), call.flag("ceil_mode") && auto_pad(call) == AutoPad::kNotSet};
}

/// From row-major positions among `extents` to column-major ones.
Value column_major(Value positions, const Shape& extents) {
  Value result = scalar_like(positions, 0);
  for (std::size_t axis = extents.size(); axis-- > 0;) {
    const Value extent = dimension(positions.graph(), extents[axis]);
    result = result * extent + map(Function::kRem, {positions, extent});
    positions = positions / extent;
  }
  return result;
}

Values maximum_pool(Call& call) {
  const Value x = call.input(0);
  const Value y = max_pool(x, pooling(call));
  const bool by_columns = call.flag("storage_order");
  if (!call.has_output_from(1)) return {y};
  const Shape extents = permuted(x.shape(), spatial_axes(x));
  const Value positions = max_pool_positions(x, pooling(call));
  const Value planes = reshape(iota(call.graph(), x.dim(0) * x.dim(1)), {x.dim(0), x.dim(1)});
  const Value starts = expand_dims(planes, spatial_axes(x)) * dimension(call.graph(), product(extents));
  return {y, starts + (by_columns ? column_major(positions, extents) : positions)};
}

Shape unpooled_shape(Call& call) {
  Shape shape = call.input(0).shape();
  const Ints sizes = per_axis(call, "kernel_shape", 0);
  const Sliding sliding = explicit_sliding(call);
  if (call.optional_input(2)) return call.evaluator().extents(call.input(2));
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    if (sizes[i] < 1 || sliding.strides[i] < 1) fail("kernel_shape and strides must be positive");
    shape[i + 2] = (shape[i + 2] - 1) * sliding.strides[i] + sizes[i] - sliding.before[i] - sliding.after[i];
    require(call.graph(), min(shape[i + 2], 0), {"the pads are larger than the result for ", call.input(0).shape()});
  }
  return shape;
}

Value maximum_unpool(Call& call) {
  const Value x = call.input(0);
  const Shape shape = unpooled_shape(call);
  if (shape.size() != x.rank()) fail("cannot unpool ", x.shape(), " to ", shape);
  const Value indices = require_shape(call.input(1), x.shape(),
                                      {"the indices must have the shape ", x.shape(), ", not ", call.input(1).shape()});
  require_within(indices, 0, product(shape) - 1, "index");
  return reshape(scatter(full(call.graph(), {x.dtype(), {product(shape)}}, 0), x, {indices}), shape);
}

Value mean_pool(Call& call) { return average_pooled(call, call.input(0)); }

Value global_mean(Call& call) { return mean(call.input(0), spatial_axes(call.input(0)), kKeepDims); }
Value global_maximum(Call& call) {
  return reduce(Function::kMax, call.input(0), spatial_axes(call.input(0)), kKeepDims);
}

/// The p-norms of the groups of elements that `add_up` sums.
Value norms(Call& call, const std::function<Value(Value)>& add_up) {
  const Value x = abs(widened(call.input(0)));
  const double p = call.integer("p", 2);
  if (p < 1) fail("p must be positive, not ", call.integer("p"));
  const auto power = [](Value y, double exponent) {
    if (exponent == 1) return y;
    return exponent == 0.5 ? sqrt(y) : map(Function::kPow, {y, scalar_like(y, exponent)});
  };
  return cast(power(add_up(power(x, p)), 1 / p), call.input(0).dtype());
}

Value norm_pool(Call& call) {
  return norms(call, [&](Value x) { return sum_pool(x, pooling(call)); });
}

Value global_norm(Call& call) {
  return norms(call, [](Value x) { return sum(x, spatial_axes(x), kKeepDims); });
}

}  // namespace

Value convolve(Call& call, Value x, Value weights) {
  const Sliding sliding = sliding_for(call, kernel_sizes(call, weights));
  return conv(x, weights, sliding, call.integer("group", 1));
}

Value average_pooled(Call& call, Value x) { return average_pool(x, pooling(call), call.flag("count_include_pad")); }

Operators windowed_operators() {
  return {
      {"AveragePool", mean_pool},
      {"Col2Im", columns_to_image},
      {"Conv", convolution},
      {"ConvTranspose", transposed_convolution},
      {"DeformConv", deformable_convolution},
      {"GlobalAveragePool", global_mean},
      {"GlobalLpPool", global_norm},
      {"GlobalMaxPool", global_maximum},
      {"LpPool", norm_pool},
      {"MaxPool", maximum_pool},
      {"MaxUnpool", maximum_unpool},
  };
}

}  // namespace kiln::onnx
