// Convolutions and matrix products. Quantised ones sum integers. Hybrid ones, which have quantised weights but float
// inputs, compute in floats, and so lack the error of LiteRT's quantising the inputs as it runs.
#include "import/shaping.h"
#include "import/tflite/operators/operators.h"
#include "import/tflite/operators/windows.h"
#include "ops/arithmetic.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

/// The sums of products, with the channels of the output last.
using Product = std::function<Value(Value x, Value weights)>;

struct Layer {
  std::size_t input = 0;
  std::size_t weights = 1;
  std::size_t bias = 2;
  /// Whether the sums are scaled in float64 and rounded once, as LiteRT's reference kernel of this operator does.
  bool scales_exactly = false;
};

Value float_layer(Call& call, const Layer& layer, const Product& product) {
  const Value x = call.number(layer.input);
  const Value y = product(x, call.weights(layer.weights));
  const Value bias = call.optional_number(layer.bias);
  return bounded(bias ? y + flattened(bias) : y, fused_activation(call));
}

/// From steps of the sums to those of the output, for each channel.
std::vector<double> output_factors(Call& call, const Layer& layer) {
  const Declared& input = call.operand(layer.input);
  const Declared& weights = call.operand(layer.weights);
  if (weights.quantization.scales.empty()) weights.scale();
  std::vector<double> factors;
  for (const double scale : weights.quantization.scales) {
    const double step = input.scale() * scale;
    factors.push_back((input.dtype == kUint8 && !layer.scales_exactly ? float(step) : step) / call.result().scale());
  }
  return factors;
}

Value quantized_layer(Call& call, const Layer& layer, const Product& product, bool asks_for_int32) {
  const Value bias = call.optional_input(layer.bias);
  const bool is_wide = call.operand(layer.input).dtype == kInt16 && (bias ? bias.dtype() == kInt64 : !asks_for_int32);
  const DType accumulator = is_wide ? kInt64 : kInt32;
  const Value x = centered(call, layer.input, accumulator);
  Value sums = product(x, centered(call, layer.weights, accumulator));
  if (bias && !is_integer(bias.dtype())) unsupported("the bias of a quantised layer must be integers");
  if (bias) sums = sums + flattened(cast(bias, accumulator));

  const std::vector<double> factors = output_factors(call, layer);
  const Bounds bounds = fused_activation(call);
  Value steps;
  if (layer.scales_exactly) {
    const Value scales = constant(call.graph(), Tensor::of_floats(kFloat64, {std::ssize(factors)}, factors));
    steps = round_half_away(cast(sums, kFloat64) * scales);
  } else {
    steps = is_wide ? rescale_wide(sums, factors) : rescale_narrow(sums, factors, is_rectified(call.result(), bounds));
  }
  return as_codes(steps, call.result(), bounds);
}

Value linear_layer(Call& call, const Layer& layer, const Product& product) {
  call.ignore("asymmetric_inputs");
  const bool asks_for_int32 = call.text("bias_type", "") == "int32";
  const bool is_quantized = call.operand(layer.input).is_quantized() && !is_float(call.result().dtype);
  return is_quantized ? quantized_layer(call, layer, product, asks_for_int32) : float_layer(call, layer, product);
}

Value conv_2d(Call& call) {
  return linear_layer(call, {}, [&](Value x, Value weights) {
    return channels_last::conv(x, move_axis(weights, 0, -1), sweep_of(call, "hw"));
  });
}

Value conv_3d(Call& call) {
  return linear_layer(call, {},
                      [&](Value x, Value weights) { return channels_last::conv(x, weights, sweep_of(call, "dhw")); });
}

Value depthwise_conv_2d(Call& call) {
  call.ignore("multiplier");  // which some writers leave out, since the shapes say it
  return linear_layer(call, {}, [&](Value x, Value weights) {
    weights = reshape_to(weights, {weights.dim(1), weights.dim(2), x.dim(-1), -1});
    return channels_last::depthwise_conv(x, weights, sweep_of(call, "hw"));
  });
}

/// The inputs begin with the shape of the output. `axis` is that of the output's channels in the weights.
Value transposed_conv(Call& call, std::string_view axes, std::int64_t axis) {
  const Shape shape = call.evaluator().extents(call.input(0));
  if (shape.size() != axes.size() + 2) fail("its output cannot have the shape ", shape);
  return linear_layer(call, {.input = 2, .bias = 3}, [&](Value x, Value weights) {
    const Shape extents(shape.begin() + 1, shape.end() - 1);
    return channels_last::conv_transpose(x, move_axis(weights, axis, -2), extents, sweep_of(call, axes));
  });
}

/// MediaPipe's, whose output is the largest that its padding allows.
Value transposed_conv_with_bias(Call& call) {
  constexpr std::int64_t kSame = 1;
  const Ints words = call.integers("words");
  if (words.size() < 3) fail("its options must hold a padding and two strides");
  const channels_last::Sweep sweep{.strides = {words[2], words[1]}, .same = words[0] == kSame};
  return linear_layer(call, {}, [&](Value x, Value weights) {
    Shape extents;
    for (const int axis : {1, 2}) {
      const std::int64_t stride = sweep.strides[axis - 1];
      extents.push_back((x.dim(axis) - 1) * stride + (sweep.same ? stride : weights.dim(axis)));
    }
    return channels_last::conv_transpose(x, move_axis(weights, 0, -2), extents, sweep);
  });
}

Value fully_connected(Call& call) {
  call.choice<bool>("weight_order", {{"plain", true}});
  const bool keeps_dims = call.flag("keep_dims");
  return linear_layer(call, {.scales_exactly = true}, [&](Value x, Value weights) {
    expect_exact_rank(weights, 2);
    return matmul(keeps_dims ? x : reshape_to(x, {-1, weights.dim(1)}), transpose(weights, {1, 0}));
  });
}

Value batch_matmul(Call& call) {
  const auto oriented = [&](Value x, std::string_view option) { return call.flag(option) ? move_axis(x, -1, -2) : x; };
  const Product product = [&](Value left, Value right) {
    left = oriented(left, "transpose_left");
    return matmul(left, oriented(right, "transpose_right"));
  };
  if (call.result().dtype != kInt32) return linear_layer(call, {}, product);
  call.ignore("asymmetric_inputs");
  const Value left = call.operand(0).is_quantized() ? centered(call, 0, kInt32) : cast(call.input(0), kInt32);
  return product(left, call.operand(1).is_quantized() ? centered(call, 1, kInt32) : cast(call.input(1), kInt32));
}

}  // namespace

Operators linear_operators() {
  return {
      {"BATCH_MATMUL", batch_matmul},
      {"CONV_2D", conv_2d},
      {"CONV_3D", conv_3d},
      {"CONV_3D_TRANSPOSE", +[](Call& call) { return transposed_conv(call, "dhw", -2); }},
      {"DEPTHWISE_CONV_2D", depthwise_conv_2d},
      {"FULLY_CONNECTED", fully_connected},
      {"TRANSPOSE_CONV", +[](Call& call) { return transposed_conv(call, "hw", 0); }},
  };
}

Operators custom_linear_operators() { return {{"Convolution2DTransposeBias", transposed_conv_with_bias}}; }

}  // namespace kiln::tflite
