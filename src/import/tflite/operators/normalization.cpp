#include <cmath>

#include "import/tflite/operators/operators.h"
#include "ops/fixed_functions.h"
#include "ops/norms.h"
#include "ops/statistics.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

/// How far each code is below the greatest of its row.
Value below_greatest(Value codes) {
  return cast(reduce(Function::kMax, codes, {-1}, kKeepDims), kInt64) - cast(codes, kInt64);
}

/// The softmax of 8-bit codes, with that many bits after the point. `step` is the real size of a code.
Value softmax_of_bytes(Value codes, double step, int bits) {
  constexpr int kDistanceBits = 5;  // before the point, as are these
  constexpr int kTotalBits = 12;
  const double factor = std::min<double>(std::ldexp(step, 31 - kDistanceBits), INT32_MAX);
  const double farthest = std::ldexp((1 << kDistanceBits) - 1, 31 - kDistanceBits - Multiplier::of(factor).exponent);
  const Value terms = tabulated(cast(below_greatest(codes), kUint8), [&](Value distance) {
    const Value term = fixed_exp(rescale(-distance, factor), kDistanceBits, 32);
    return where(less_equal(distance, scalar_like(distance, farthest)), term, scalar_like(term, 0));
  });
  const Value total = sum(rounding_shift(terms, kTotalBits), {-1}, kKeepDims);
  const Value length = bit_length(total);
  const Value inverse = fixed_inverse_of_one_plus(shift_right(shift_left(total, 32), length) - 0x1p31, 32);
  return rounding_shift(fixed_product(inverse, terms), length + (kTotalBits - 1 - bits));
}

/// The same for int16 codes, with 15 bits after the point.
Value softmax_of_words(Value codes, double step) {
  constexpr double kFarthest = 10;
  constexpr double kSpan = UINT16_MAX;
  const Value exponents = saturate(rescale(-below_greatest(codes), step / (kFarthest / kSpan)) + INT16_MAX, 16);
  const Value terms = interpolated(exponents, {kFarthest / kSpan, INT16_MAX, 2 / kSpan, kFloat64}, ops::exp);
  const Value total = sum(terms, {-1}, kKeepDims);
  const Value point = bit_length(total) - 1;
  const Value from_one_to_two = rounding_shift(shift_left(total, 30 - point), 14);
  const Value inverse =
      interpolated(saturate(from_one_to_two - (3 << 15), 16), {1 / kSpan, INT16_MIN, 2 / kSpan, kFloat64},
                   [](Value x) { return 1.0 / (x + 1); });
  return rounding_shift(terms * inverse, point);
}

Value softmax_operator(Call& call) {
  const float beta = call.real("beta", 0);
  if (!call.is_quantized()) return softmax(beta == 1 ? call.number(0) : call.number(0) * beta, {-1});
  const Declared& from = call.operand(0);
  const Declared& to = call.result();
  if (size_of(from.dtype) == 2) return as_codes(softmax_of_words(call.input(0), float(from.scale()) * beta), to);
  // The kernel spans the output's codes, whatever its scale says.
  const int bits = bits_of(to.dtype);
  const Value steps = clamp(softmax_of_bytes(call.input(0), from.scale() * beta, bits), 0, (1 << bits) - 1);
  return is_signed_integer(to.dtype) ? steps - (1 << (bits - 1)) : steps;
}

Value l2_normalization(Call& call) {
  constexpr double kLeastNorm = 1e-6;
  constexpr int kOutputBits = 7;
  call.choice<bool>("activation", {{"none", true}});
  if (!call.is_quantized() || size_of(call.result().dtype) != 1) {
    const Value x = call.number(0);
    return x / maximum(sqrt(sum(x * x, {-1}, kKeepDims)), scalar_like(x, kLeastNorm));
  }
  const Value x = centered(call, 0);
  const auto [mantissa, exponent] = fixed_inverse_root(sum(x * x, {-1}, kKeepDims));
  // The two types round in different places.
  return as_codes(call.result().dtype == kUint8 ? rescale(shift_left(x, kOutputBits), mantissa, exponent)
                                                : rescale(x, mantissa, exponent + kOutputBits),
                  call.result());
}

Value local_response_normalization(Call& call) {
  const Value x = call.number(0);
  const std::int64_t radius = call.option("radius");
  const Value base = sum_of_squares_near(x, -1, radius, radius) * call.real("alpha", 0) + call.real("bias", 0);
  return x * map(Function::kPow, {base, scalar_like(base, -call.real("beta", 0))});
}

}  // namespace

Operators normalization_operators() {
  return {
      {"L2_NORMALIZATION", l2_normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
      {"LOG_SOFTMAX", +[](Call& call) { return log_softmax(call.number(0), {-1}); }},
      {"SOFTMAX", softmax_operator},
  };
}

}  // namespace kiln::tflite
