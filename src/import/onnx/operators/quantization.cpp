// Casts, quantisation, and the products of quantised tensors.
#include "ops/quantization.h"

#include <cmath>

#include "import/onnx/operators/operators.h"
#include "ir/small_floats.h"

namespace kiln::onnx {
namespace {

using namespace ops;
using enum DType;

/// ONNX leaves open what a float gives that `to` cannot hold. Its reference gives 0, as ml_dtypes does.
Value truncate_or_zero(Value x, DType to) {
  const Value whole = cast(x, kInt32);
  const Value narrow = cast(whole, to);
  return where(equal(cast(narrow, kInt32), whole), narrow, scalar_like(narrow, 0));
}

Value cast_to(Call& call, DType to) {
  const Value x = call.input(0);
  const bool saturate = call.flag("saturate", true);
  const auto rounding = call.choice<Rounding>(
      "round_mode", {{"up", Rounding::kUp}, {"down", Rounding::kDown}, {"nearest", Rounding::kNearest}});
  if (!is_storage_only(to)) return cast(x, to);
  if (is_integer(to)) return is_float(x.dtype()) ? truncate_or_zero(x, to) : cast(x, to);
  if (to == kFloat8E8M0Fnu) return cast_to_power_of_two(x, rounding, saturate);
  if (!saturate) return cast(x, to);
  if (call.opset() >= 24 || small_float(to)->has_negative_zero()) return saturating_cast(x, to);
  const Value wide = as_wide_float(x);
  const Value is_infinite = equal(abs(wide), scalar_like(wide, INFINITY));
  return saturating_cast(where(is_infinite, scalar_like(wide, NAN), wide), to);
}

Value bit_cast(Call& call) {
  const Value x = call.input(0);
  const DType to = call.dtype("to");
  if (bits_of(x.dtype()) != bits_of(to)) fail("cannot bitcast ", x.dtype(), " to ", to, ": their widths differ");
  const Value bits = x.dtype() == kBool ? cast(x, kUint8) : x;
  return to == kBool ? cast(bitcast(bits, kUint8), kBool) : bitcast(bits, to);
}

/// An attribute where 0 too means that no type is given.
DType chosen_type(Call& call, std::string_view name, DType fallback) {
  return call.integer(name, 0) == 0 ? fallback : call.dtype(name);
}

/// The scale or zero point of the first input.
Value parameter(Call& call, Value given) {
  const std::int64_t axis = call.integer("axis", 1);
  return spread(given, call.input(0), axis, call.integer("block_size", 0));
}

Value quantize_linear(Call& call) {
  const Value scale = parameter(call, call.input(1));
  const Value zero_point = parameter(call, call.optional_input(2));
  const DType of_scale = scale.dtype() == kInt32 ? kFloat64 : is_storage_only(scale.dtype()) ? kFloat32 : scale.dtype();
  const DType precision = chosen_type(call, "precision", of_scale);
  if (!is_float(precision)) fail("its precision must be a float, not ", precision);
  const DType to = chosen_type(call, "output_dtype", zero_point ? zero_point.dtype() : kUint8);
  const Value x = cast(call.input(0), precision);
  if (!call.flag("saturate", true)) return to_codes(x / cast(scale, precision), zero_point, to, false);
  return quantize(x, cast(scale, precision), zero_point, to);
}

Value dequantize_linear(Call& call) {
  const Value scale = parameter(call, call.input(1));
  const DType to = chosen_type(call, "output_dtype", scale.dtype());
  if (!is_float(to) || is_storage_only(to)) fail("cannot dequantise to ", to, ": output_dtype must name a wider float");
  return dequantize(call.input(0), scale, parameter(call, call.optional_input(2)), to);
}

/// Scales or zero points of the rows of a matrix, for which a vector is a column.
Value of_rows(Value given) { return given && given.rank() == 1 ? expand_dims(given, {1}) : given; }
/// One element serves an operand of any rank.
Value shared(Value given) { return given && product(given.shape()) == 1 ? as_scalar(given) : given; }

Value centered_product(Value a, Value a_zero, Value b, Value b_zero) {
  const DType dtype = is_float(a.dtype()) || is_float(b.dtype()) ? kFloat32 : kInt32;
  const Value left = cast(centered(a, of_rows(shared(a_zero))), dtype);
  return matmul(left, cast(centered(b, shared(b_zero)), dtype));
}

Value integer_matmul(Call& call) {
  return centered_product(call.input(0), call.optional_input(2), call.input(1), call.optional_input(3));
}

Value quantized_matmul(Call& call) {
  const Value a = call.input(0);
  const Value b = call.input(3);
  const Value sums = centered_product(a, call.input(2), b, call.input(5));
  Value rows = of_rows(shared(call.input(1)));
  Value columns = shared(call.input(4));
  // The product lacks the axis that a vector lacks.
  if (b.rank() == 1 && rows.rank() > 1) rows = squeeze(rows, {-1});
  if (a.rank() == 1 && columns.rank() > 1) columns = squeeze(columns, {-2});
  return requantize(sums, rows, columns, as_scalar(call.input(6)), as_scalar(call.input(7)));
}

/// Centering comes first, so that the padding stands for 0.
Value centered_convolution(Call& call, Value x_zero, Value weights, Value weights_zero) {
  const Value x = centered(call.input(0), x_zero ? as_scalar(x_zero) : x_zero);
  return convolve(call, x, centered(weights, spread(weights_zero, weights, 0)));
}

Value integer_convolution(Call& call) {
  return centered_convolution(call, call.optional_input(2), call.input(1), call.optional_input(3));
}

Value quantized_convolution(Call& call) {
  Value sums = centered_convolution(call, call.input(2), call.input(3), call.input(5));
  if (const Value bias = call.optional_input(8)) sums = sums + per_channel(bias, sums);
  const Value of_weights = spread(call.input(4), sums, 1);
  const Value of_input = as_scalar(call.input(1));
  const Value scale = as_scalar(call.input(6));
  return requantize(sums, of_input, of_weights, scale, as_scalar(call.input(7)));
}

}  // namespace

Operators quantization_operators() {
  return {
      {"BitCast", bit_cast},
      {"Cast", [](Call& call) { return cast_to(call, call.dtype("to")); }},
      {"CastLike", [](Call& call) { return cast_to(call, call.input(1).dtype()); }},
      {"ConvInteger", integer_convolution},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", [](Call& call) { return quantize_dynamically(call.input(0)); }},
      {"MatMulInteger", integer_matmul},
      {"QLinearConv", quantized_convolution},
      {"QLinearMatMul", quantized_matmul},
      {"QuantizeLinear", quantize_linear},
      {"com.microsoft.DequantizeLinear", dequantize_linear},
      {"com.microsoft.QuantizeLinear", quantize_linear},
  };
}

}  // namespace kiln::onnx
