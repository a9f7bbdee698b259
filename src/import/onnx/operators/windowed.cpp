// Convolutions and pools.
#include "import/onnx/operators/operators.h"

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

/// An attribute that has `count` elements for each spatial axis.
Ints per_axis(Call& call, std::string_view name, std::int64_t fallback, std::size_t count = 1) {
  count *= spatial_axes(call.input(0)).size();
  Ints values = call.integers(name, Ints(count, fallback));
  if (values.size() != count)
    fail(name, " must have ", count, " elements for ", call.input(0).shape(), ", not ", values);
  return values;
}

Sliding explicit_sliding(Call& call) {
  const Ints pads = per_axis(call, "pads", 0, 2);
  if (auto_pad(call) != AutoPad::kNotSet && pads != Ints(pads.size(), 0)) fail("it has both pads and auto_pad");
  const auto middle = pads.begin() + pads.size() / 2;
  return {per_axis(call, "strides", 1), per_axis(call, "dilations", 1), Shape(pads.begin(), middle),
          Shape(middle, pads.end())};
}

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

Pooling pooling(Call& call) {
  const Shape sizes = to_shape(call.integers("kernel_shape"));
  // With auto_pad, the specification gives the same size for either rounding.
  return {sizes, sliding_for(call, sizes), call.flag("ceil_mode") && auto_pad(call) == AutoPad::kNotSet};
}

Value maximum_pool(Call& call) {
  call.ignore("storage_order");  // of the indices, which are not supported
  return max_pool(call.input(0), pooling(call));
}

Value mean_pool(Call& call) { return average_pool(call.input(0), pooling(call), call.flag("count_include_pad")); }

Value global_mean(Call& call) { return mean(call.input(0), spatial_axes(call.input(0)), kKeepDims); }
Value global_maximum(Call& call) {
  return reduce(Function::kMax, call.input(0), spatial_axes(call.input(0)), kKeepDims);
}

Value global_norm(Call& call) {
  const Value x = abs(widened(call.input(0)));
  const double p = call.integer("p", 2);
  const Value total = sum(map(Function::kPow, {x, scalar_like(x, p)}), spatial_axes(x), kKeepDims);
  return cast(map(Function::kPow, {total, scalar_like(x, 1 / p)}), call.input(0).dtype());
}

}  // namespace

Value convolve(Call& call, Value x, Value weights) {
  const Sliding sliding = sliding_for(call, kernel_sizes(call, weights));
  return conv(x, weights, sliding, call.integer("group", 1));
}

Operators windowed_operators() {
  return {
      {"AveragePool", mean_pool},         {"Conv", convolution},         {"ConvTranspose", transposed_convolution},
      {"GlobalAveragePool", global_mean}, {"GlobalLpPool", global_norm}, {"GlobalMaxPool", global_maximum},
      {"MaxPool", maximum_pool},
  };
}

}  // namespace kiln::onnx
