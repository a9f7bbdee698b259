#include "ops/quantization.h"

#include <cmath>
#include <limits>

#include "ir/small_floats.h"
#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum DType;

Value integer_like(Value x, std::int64_t value) {
  return constant(x.graph(), Tensor::of_integers(x.dtype(), {}, {&value, 1}));
}

/// The bits of the magnitude of a wide float, with the exponent biased as a float32's, and normalised down to 2^-127.
/// They are negative below that. Integer arithmetic sees the subnormals that float arithmetic would flush.
Value magnitude_bits(Value x) {
  const Value bits = bitcast(x, x.dtype() == kFloat64 ? kInt64 : kInt32);
  const Value magnitude = map(Function::kAnd, {bits, scalar_like(bits, INFINITY)});
  if (x.dtype() == kFloat64) return magnitude - std::ldexp(1023 - 127, 52);
  return magnitude + minimum(magnitude - 0x1p23, scalar_like(bits, 0));
}

Value spread_blocks(Value parameters, Value x, std::int64_t axis, std::int64_t block_size) {
  Shape expected = x.shape();
  expected[axis] = ceil_div(x.dim(axis), block_size);
  const Message mismatch{x.shape(),
                         cat(" in blocks of ", block_size, " along axis ", axis),
                         " needs ",
                         expected,
                         " scales and zero points, not ",
                         parameters.shape()};
  require(x.graph(), parameters.rank() != x.rank(), mismatch);
  for (std::int64_t i = 0; i < x.rank(); ++i) require(x.graph(), parameters.dim(i) - expected[i], mismatch);
  if (parameters.dim(axis) == 1) return parameters;
  return slice_axis(repeat(parameters, axis, block_size), axis, 0, x.dim(axis));
}

/// As a rounding, a sum and a cast would, in fewer instructions. NaN gives the code 0.
Value to_bytes(Value scaled, Value zero_point, DType to) {
  // From here on floats are whole, so adding it rounds, and leaves the integer in the low bits.
  constexpr double kRounder = 0x1.8p23;
  const Value zero = zero_point ? cast(zero_point, kFloat32) : scalar_like(scaled, 0);
  const Value low = (to == kInt8 ? INT8_MIN : 0.0) - zero;
  const Value high = (to == kInt8 ? INT8_MAX : double{UINT8_MAX}) - zero;
  if (to == kInt8) scaled = where(equal(scaled, scaled), scaled, -zero);
  scaled = where(less(low, scaled), scaled, low);
  const Value steps = bitcast(where(less(scaled, high), scaled, high) + kRounder, kInt32);
  return cast(zero_point ? steps + cast(zero_point, kInt32) : steps, to);
}

Value zero_point_among(const Values& operands) {
  if (operands.size() != 2 && operands.size() != 3) fail("expected a tensor, a scale and perhaps a zero point");
  return operands.size() == 3 ? operands[2] : Value();
}

Values quantize_body(const Values& operands, const Attributes& attributes) {
  const Value zero_point = zero_point_among(operands);
  const Value scaled = attributes.has("reciprocal") ? operands[0] * (1.0 / operands[1]) : operands[0] / operands[1];
  return {to_codes(scaled, zero_point, attributes.dtype("to"))};
}

Values dequantize_body(const Values& operands, const Attributes& attributes) {
  const Value zero_point = zero_point_among(operands);
  const Value steps = cast(centered(operands[0], zero_point), kFloat32);
  return {cast(steps * cast(operands[1], kFloat32), attributes.dtype("to"))};
}

const Op kQuantize{.name = "quantize", .body = quantize_body};
const Op kDequantize{.name = "dequantize", .body = dequantize_body};

Value convert(const Op& op, Value x, Value scale, Value zero_point, const Attributes& attributes) {
  return emit(op, zero_point ? Values{x, scale, zero_point} : Values{x, scale}, attributes);
}

}  // namespace

Family quantization_ops() { return {&kQuantize, &kDequantize}; }

Value as_wide_float(Value x) { return x.dtype() == kFloat64 ? x : cast(x, kFloat32); }

Value saturating_cast(Value x, DType to) {
  const SmallFloat* format = small_float(to);
  if (format == nullptr || format->is_power_of_two()) fail("cannot saturate to ", to);
  const double largest = format->decode(format->largest);
  return cast(clamp(as_wide_float(x), -largest, largest), to);
}

Value cast_to_power_of_two(Value x, Rounding rounding, bool saturate) {
  // Only float64 holds every large integer closely enough to round it in one direction.
  x = is_integer(x.dtype()) ? cast(x, kFloat64) : as_wide_float(x);
  const SmallFloat& format = *small_float(kFloat8E8M0Fnu);
  const int mantissa_bits = x.dtype() == kFloat64 ? 52 : 23;
  const std::int64_t step = std::int64_t{1} << mantissa_bits;
  const std::int64_t increment = rounding == Rounding::kUp ? step - 1 : rounding == Rounding::kNearest ? step / 2 : 0;

  const Value bits = magnitude_bits(x);
  const Value held = clamp(bits, 0, std::ldexp(format.largest, mantissa_bits));
  const Value rounded = held + integer_like(bits, increment);
  const Value code = map(Function::kShiftRight, {rounded, integer_like(bits, mantissa_bits)});
  const Value is_valid = saturate ? equal(x, x) : equal(bits, held);
  return bitcast(cast(where(is_valid, code, integer_like(code, format.nan)), kUint8), format.dtype);
}

Value spread(Value parameters, Value x, std::int64_t axis, std::int64_t block_size) {
  if (!parameters) return {};
  if (block_size < 0) fail("the block size ", block_size, " is negative");
  const Dim count = product(parameters.shape());
  // Where `x` has no such axis, a number that a run decides can only be one. The reshape checks that.
  const bool lacks_axis = axis < -x.rank() || axis >= x.rank();
  if (parameters.rank() <= 1 && (count.is_constant() ? count == 1 : lacks_axis)) return reshape(parameters, {});
  axis = normalize_axis(axis, x.rank());
  if (block_size > 0) return spread_blocks(parameters, x, axis, block_size);
  if (parameters.rank() != 1) fail("scales and zero points of ", parameters.shape(), " need a block size");
  Shape shape(x.rank() - axis, 1);
  shape[0] = x.dim(axis);
  return reshape(broadcast_to(parameters, {x.dim(axis)}), shape);
}

Value centered(Value codes, Value zero_point) {
  if (size_of(codes.dtype()) > 4 || codes.dtype() == kUint32) fail(codes.dtype(), " is not a quantised type");
  const DType wide = is_float(codes.dtype()) ? kFloat32 : kInt32;
  if (!zero_point) return cast(codes, wide);
  if (zero_point.dtype() != codes.dtype()) fail(codes.dtype(), " cannot have a zero point of ", zero_point.dtype());
  const Value widened = cast(codes, wide);
  return widened - broadcast_to(cast(zero_point, wide), codes.shape());
}

Value to_codes(Value scaled, Value zero_point, DType to, bool saturate) {
  if (zero_point && zero_point.dtype() != to) fail(to, " cannot have a zero point of ", zero_point.dtype());
  if (!is_integer(to) && small_float(to) == nullptr) fail("cannot quantise to ", to);
  scaled = as_wide_float(scaled);
  if ((to == kInt8 || to == kUint8) && scaled.dtype() == kFloat32) return to_bytes(scaled, zero_point, to);
  if (is_integer(to)) scaled = map(Function::kRound, {scaled});
  if (zero_point) scaled = scaled + cast(zero_point, scaled.dtype());
  return is_float(to) && saturate ? saturating_cast(scaled, to) : cast(scaled, to);
}

Value quantize(Value x, Value scale, Value zero_point, DType to, Scaling scaling) {
  Attributes attributes{{"to", to}};
  if (scaling == Scaling::kByReciprocal) attributes.set("reciprocal", Dim(1));
  return convert(kQuantize, x, scale, zero_point, attributes);
}

Value dequantize(Value codes, Value scale, Value zero_point, DType to) {
  return convert(kDequantize, codes, scale, zero_point, {{"to", to}});
}

bool is_quantize(const Node& node) { return node.op == &kQuantize; }
bool is_dequantize(const Node& node) { return node.op == &kDequantize; }

Value requantize(Value sums, Value left_scale, Value right_scale, Value scale, Value zero_point) {
  const Value left = cast(left_scale, kFloat32);
  const Value of_sums = left * cast(right_scale, kFloat32);
  const Value factor = broadcast_to(of_sums / cast(scale, kFloat32), sums.shape());
  return to_codes(cast(sums, kFloat32) * factor, zero_point, zero_point.dtype());
}

Values quantize_dynamically(Value x) {
  const Ints axes = axes_between(0, x.rank());
  const Value zero = scalar_like(x, 0);
  const Value low = minimum(reduce(Function::kMin, x, axes), zero);
  const Value high = maximum(reduce(Function::kMax, x, axes), zero);
  const Value step = (high - low) / std::numeric_limits<std::uint8_t>::max();
  const Value scale = where(equal(low, high), scalar_like(x, 1), step);
  const Value zero_point = to_codes(-low / scale, {}, kUint8);
  return {to_codes(x / scale, zero_point, kUint8), scale, zero_point};
}

}  // namespace kiln::ops
