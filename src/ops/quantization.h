// Casts to narrow types, and linear quantisation: a number is `(code - zero_point) * scale`.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `x` as a float that has arithmetic: float64 stays, and anything else becomes float32.
Value as_wide_float(Value x);

/// A cast to a float of at most 8 bits, where what is too large, infinity too, becomes the greatest finite number.
Value saturating_cast(Value x, DType to);

enum class Rounding { kUp, kDown, kNearest };

/// The magnitude of `x` as float8_e8m0fnu; ties round up. What is out of range, zero too, saturates or becomes NaN.
Value cast_to_power_of_two(Value x, Rounding rounding, bool saturate);

/// Scales or zero points, made to broadcast against `x`. There is one for the whole tensor, or one for each position
/// along `axis`; or with a `block_size` they have the rank of `x`, and each serves that many positions. Null stays
/// null.
Value spread(Value parameters, Value x, std::int64_t axis, std::int64_t block_size = 0);

// Below, scales and zero points broadcast, and a null zero point is 0.

/// `codes - zero_point`, in int32 for integers and in float32 for floats.
Value centered(Value codes, Value zero_point);

/// The codes of numbers that are already divided by their scale. Ties round to even. Integers always saturate.
Value to_codes(Value scaled, Value zero_point, DType to, bool saturate = true);

/// ONNX divides by a scale, and PyTorch multiplies by its reciprocal. They differ near a tie.
enum class Scaling { kByDivision, kByReciprocal };

/// Composite `quantize(x, scale, [zero_point]) {to, reciprocal}`: the codes of `x / scale`.
Value quantize(Value x, Value scale, Value zero_point, DType to, Scaling scaling = Scaling::kByDivision);
/// Composite `dequantize(codes, scale, [zero_point]) {to}`. It multiplies in float32.
Value dequantize(Value codes, Value scale, Value zero_point, DType to);
bool is_quantize(const Node& node);
bool is_dequantize(const Node& node);

/// The codes, of the type of `zero_point`, for sums of products of centered codes that had the first two scales.
/// It computes in float32.
Value requantize(Value sums, Value left_scale, Value right_scale, Value scale, Value zero_point);

/// The uint8 codes, the scale and the zero point that just cover both `x` and 0.
Values quantize_dynamically(Value x);

}  // namespace kiln::ops
