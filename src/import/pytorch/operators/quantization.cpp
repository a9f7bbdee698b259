// The operators that PT2 export quantisation leaves round a model's layers.
#include "ops/quantization.h"

#include <limits>

#include "import/pytorch/operators/operators.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum DType;

/// How the scales and zero points lie against the elements.
using Spreading = Value (*)(Call& call, Value given, Value x);

Value whole(Call& /*call*/, Value given, Value /*x*/) { return as_scalar(given); }
Value by_channel(Call& call, Value given, Value x) { return spread(given, x, call.integer("axis")); }
Value by_token(Call& /*call*/, Value given, Value /*x*/) { return given; }

Value by_group(Call& call, Value given, Value x) {
  if (x.rank() != 2) fail("expected a matrix, not ", x.shape());
  const std::int64_t size = call.integer("group_size", 128);
  if (size < 1) fail("group_size must be positive");
  return spread(reshape(given, {x.dim(0), ceil_div(x.dim(1), size)}), x, 1, size);
}

struct Parameters {
  Parameters(Call& call, Spreading spreading, Value x, DType codes) {
    const auto either = [&](const char* one, const char* several) { return call.has(one) ? one : several; };
    scale = spreading(call, call.tensor_as(either("scale", "scales"), kFloat32), x);
    const char* name = either("zero_point", "zero_points");
    if (call.has(name)) zero = spreading(call, call.tensor_as(name, codes), x);
    call.ignore({"dtype", "out_dtype", "output_dtype"});
  }

  Value scale;
  Value zero;
};

template <Spreading kSpreading>
Value quantized(Call& call) {
  const Value x = cast(call.self(), kFloat32);
  const Parameters parameters(call, kSpreading, x, call.result_type());
  const Value codes = quantize(x, parameters.scale, parameters.zero, call.result_type(), Scaling::kByReciprocal);
  const std::int64_t low = call.integer("quant_min");
  const std::int64_t high = call.integer("quant_max");
  return high - low == (std::int64_t{1} << bits_of(codes.dtype())) - 1 ? codes : clamp(codes, low, high);
}

template <Spreading kSpreading>
Value dequantized(Call& call) {
  const Value codes = call.self();
  const Parameters parameters(call, kSpreading, codes, codes.dtype());
  call.ignore({"quant_min", "quant_max"});
  return dequantize(codes, parameters.scale, parameters.zero, call.result_type());
}

/// The scale and the zero point that just cover both the input and 0.
Values choose_parameters(Call& call) {
  call.ignore("dtype");
  const Value x = cast(call.self(), kFloat32);
  const double least = call.integer("quant_min");
  const double greatest = call.integer("quant_max");
  const Ints axes = axes_between(0, x.rank());
  const Value low = minimum(reduce(Function::kMin, x, axes), scalar_like(x, 0));
  const Value high = maximum(reduce(Function::kMax, x, axes), scalar_like(x, 0));
  const Value scale = reshape(maximum((high - low) / (greatest - least), scalar_like(x, call.real("eps"))), {1});
  return {scale, clamp(least - map(Function::kRound, {low / scale}), least, greatest)};
}

/// For int8 codes of each row. PyTorch takes the zero point from whichever end rounds better.
Values choose_for_tokens(Call& call) {
  call.ignore("dtype");
  const Value x = cast(call.self(), kFloat32);
  const Value zero = scalar_like(x, 0);
  const Value low = minimum(reduce(Function::kMin, x, {-1}, kKeepDims), zero);
  const Value high = maximum(reduce(Function::kMax, x, {-1}, kKeepDims), zero);
  const Value scale = maximum((high - low) / UINT8_MAX, scalar_like(x, std::numeric_limits<float>::epsilon()));
  const Value from_low = less(zero, (low / scale + INT8_MIN) + (high / scale + INT8_MAX));
  const Value point = where(from_low, double{INT8_MIN} - low / scale, double{INT8_MAX} - high / scale);
  return {scale, map(Function::kRound, {clamp(point, INT8_MIN, INT8_MAX)})};
}

}  // namespace

Operators quantization_operators() {
  return {
      {"quantized_decomposed.choose_qparams", choose_parameters},
      {"quantized_decomposed.choose_qparams_per_token_asymmetric", choose_for_tokens},
      {"quantized_decomposed.dequantize_per_channel", dequantized<by_channel>},
      {"quantized_decomposed.dequantize_per_channel_group", dequantized<by_group>},
      {"quantized_decomposed.dequantize_per_tensor", dequantized<whole>},
      {"quantized_decomposed.dequantize_per_token", dequantized<by_token>},
      {"quantized_decomposed.quantize_per_channel", quantized<by_channel>},
      {"quantized_decomposed.quantize_per_channel_group", quantized<by_group>},
      {"quantized_decomposed.quantize_per_tensor", quantized<whole>},
      {"quantized_decomposed.quantize_per_token", quantized<by_token>},
  };
}

}  // namespace kiln::pytorch
