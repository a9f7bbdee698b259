#include "import/tflite/codes.h"

#include <algorithm>
#include <cmath>

#include "ops/arithmetic.h"
#include "ops/fixed_point.h"
#include "ops/ops.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

/// A table for int16 has an interval for each value of the upper 9 bits.
constexpr int kIntervalBits = 7;
constexpr int kIntervals = 1 << (16 - kIntervalBits);

Bounds codes_of(const Declared& tensor) {
  const int bits = tensor.packed_bits ? tensor.packed_bits : bits_of(tensor.dtype);
  const double low = is_signed_integer(tensor.dtype) ? -std::ldexp(1, bits - 1) : 0;
  return {low, low + std::ldexp(1, bits) - 1};
}

Value along_quantized_axis(Value vector, Value x, const Declared& tensor) {
  if (vector.dim(0) == 0) tensor.scale();
  if (vector.dim(0) == 1) return reshape(vector, {});
  const std::int64_t axis = tensor.quantization.axis;
  require(x.graph(), x.dim(axis) - vector.dim(0),
          {cat("the tensor ", quote(tensor.name), " has "), vector.dim(0), cat(" scales for axis ", axis, " of "),
           x.shape()});
  return along_axis(vector, x, axis);
}

}  // namespace

Bounds fused_activation(Call& call) {
  return call.choice<Bounds>("activation", {{"none", {}}, {"relu", {0}}, {"relu_n1_to_1", {-1, 1}}, {"relu6", {0, 6}}});
}

Value bounded(Value x, const Bounds& bounds) {
  if (std::isinf(bounds.low)) return x;
  return std::isinf(bounds.high) ? maximum(x, scalar_like(x, bounds.low)) : clamp(x, bounds.low, bounds.high);
}

Value scales_for(Value x, const Declared& tensor) {
  const std::vector<double>& scales = tensor.quantization.scales;
  return along_quantized_axis(constant(x.graph(), Tensor::of_floats(kFloat32, {std::ssize(scales)}, scales)), x,
                              tensor);
}

Value zero_points_for(Value x, const Declared& tensor) {
  std::span<const std::int64_t> zeros = tensor.quantization.zero_points;
  if (!zeros.empty() && std::ranges::count(zeros, zeros[0]) == zeros.size()) zeros = zeros.first(1);
  return along_quantized_axis(constant(x.graph(), Tensor::of_integers(kInt32, {std::ssize(zeros)}, zeros)), x, tensor);
}

Value centered(Call& call, std::size_t position, DType dtype) {
  const Value codes = call.input(position);
  if (!is_integer(codes.dtype())) fail("its input ", position, " must be quantised, not ", codes.type());
  const Value zero = zero_points_for(codes, call.operand(position));
  return uniform_value(zero) == 0 ? cast(codes, dtype) : cast(codes, dtype) - cast(zero, dtype);
}

Value as_codes(Value steps, const Declared& tensor, const Bounds& bounds) {
  const auto code_of = [&](float real) { return std::round(real / float(tensor.scale())) + tensor.zero_point(); };
  const Bounds all = codes_of(tensor);
  const double low = std::isinf(bounds.low) ? all.low : std::max<double>(all.low, code_of(bounds.low));
  const double high = std::isinf(bounds.high) ? all.high : std::min<double>(all.high, code_of(bounds.high));
  const Value zero = cast(zero_points_for(steps, tensor), steps.dtype());
  if (steps.dtype() != kInt32 || size_of(tensor.dtype) > 2) return cast(clamp(steps + zero, low, high), tensor.dtype);
  return cast(minimum(maximum(steps, low - zero), high - zero) + zero, tensor.dtype);
}

bool is_rectified(const Declared& tensor, const Bounds& bounds) {
  return bounds.low >= 0 || tensor.zero_point() == codes_of(tensor).low;
}

Value quantized(Value x, const Declared& tensor) {
  return as_codes(round_half_away(x / cast(scales_for(x, tensor), x.dtype())), tensor);
}

Value tabulated(Value x, const std::function<Value(Value)>& function) {
  const double least = is_signed_integer(x.dtype()) ? INT8_MIN : 0;
  return gather(function(iota(x.graph(), 256) + least), {cast(x, kInt64) - least});
}

Value interpolated(Value codes, const Sampling& sampling, const std::function<Value(Value)>& function) {
  Graph& graph = codes.graph();
  const auto real = [&](double value) { return scalar(graph, sampling.precision, value); };
  const Value first = real(sampling.input_scale) * (INT16_MIN - sampling.input_zero_point);
  const Value step = (real(sampling.input_scale) * (INT16_MAX - sampling.input_zero_point) - first) / kIntervals;
  const Value per_unit =
      (1 << 16) / (real(sampling.output_scale) * INT16_MAX - real(sampling.output_scale) * INT16_MIN);

  const Value starts = first + cast(iota(graph, kIntervals + 1), sampling.precision) * step;
  const Value samples = function(starts) * per_unit;
  const Value left = round_half_away(slice_axis(samples, 0, 0, kIntervals));
  const Value between = round_half_away((slice_axis(samples, 0, 1, kIntervals) + left) / 2);
  const Value middle = round_half_away(function(slice_axis(starts, 0, 0, kIntervals) + step / 2) * per_unit);
  const Value last = round_half_away(slice_axis(samples, 0, kIntervals, 1));
  const Value knots = concat({left - round_half_away((between - middle) / 2), last}, 0);
  const Value table = cast(clamp(knots, INT16_MIN, INT16_MAX), kInt64);

  codes = cast(codes, kInt64) - INT16_MIN;
  const Value interval = shift_right(codes, kIntervalBits);
  const Value base = gather(table, {interval});
  const Value rise = gather(table, {interval + 1}) - base;
  return base + fixed_product(rise, codes - shift_left(interval, kIntervalBits), kIntervalBits);
}

Value applied(Call& call, const std::function<Value(Value)>& function) {
  if (!call.is_quantized()) return function(call.number(0));
  const Declared& from = call.operand(0);
  const Declared& to = call.result();
  if (size_of(from.dtype) == 2) {
    return as_codes(interpolated(call.input(0), {from.scale(), from.zero_point(), to.scale()}, function), to);
  }
  return tabulated(call.input(0), [&](Value codes) {
    const Value y = function(cast(codes - from.zero_point(), kFloat32) * from.scale());
    return as_codes(round_half_away(y * (1 / float(to.scale()))), to);
  });
}

}  // namespace kiln::tflite
