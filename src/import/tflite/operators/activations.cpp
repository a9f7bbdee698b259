// Activations, and the other functions of one element that have quantised kernels of their own.
#include <cmath>

#include "import/tflite/operators/operators.h"
#include "ops/fixed_functions.h"
#include "ops/nonlinearities.h"
#include "ops/rectifiers.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

/// LiteRT divides these scales as floats.
float scale_ratio(Call& call, float factor = 1) {
  return float(call.operand(0).scale()) * factor / float(call.result().scale());
}

Value rectifier(Call& call, const Bounds& bounds) {
  if (!call.is_quantized()) return bounded(call.number(0), bounds);
  return as_codes(rescale(centered(call, 0), scale_ratio(call)), call.result(), bounds);
}

/// `negative` is the steps of the result where the centered input `x` is below zero.
Value two_sloped(Call& call, Value x, Value negative) {
  return as_codes(where(less(x, scalar_like(x, 0)), negative, rescale(x, scale_ratio(call))), call.result());
}

Value leaky_rectifier(Call& call) {
  const double alpha = call.real("alpha", 0);
  if (!call.is_quantized()) return leaky_relu(call.number(0), alpha);
  const Value x = centered(call, 0);
  return two_sloped(call, x, rescale(x, scale_ratio(call, alpha)));
}

Value parametric_rectifier(Call& call) {
  if (!call.is_quantized()) {
    const Value x = call.number(0);
    return rectified(x, x * call.number(1));
  }
  const Value x = centered(call, 0);
  return two_sloped(call, x, rescale(x * centered(call, 1), scale_ratio(call, call.operand(1).scale())));
}

/// In 16-bit fixed point: the input in the output's steps, times a ramp from 0 at -3 to 1 at 3.
Value hard_swish_codes(Value centered, float input_scale, float output_scale) {
  constexpr int kSpareBits = 7;
  const float fine_scale = std::ldexp(input_scale, -kSpareBits);
  const Multiplier to_output = Multiplier::of(fine_scale / output_scale);
  const Multiplier to_ramp = Multiplier::of(fine_scale / std::ldexp(3.0F, -15));
  if (to_output.exponent > 0) fail("the scale of its output is too small");
  const auto times = [](Value x, const Multiplier& by) {
    return fixed_product(x, scalar_like(x, by.short_mantissa()), 15);
  };

  const Value fine = shift_left(centered, kSpareBits);
  Value ramp = times(saturate(shift_left(fine, std::max(to_ramp.exponent - 1, 0)), 16), to_ramp);
  ramp = to_ramp.exponent > 0 ? saturate(ramp * 2, 16) : rounding_shift(ramp, -to_ramp.exponent);
  ramp = shift_right(ramp - INT16_MIN, 1);
  return rounding_shift(ramp * times(fine, to_output) / -INT16_MIN, -to_output.exponent);
}

Value hard_swish_operator(Call& call) {
  if (!call.is_quantized() || size_of(call.result().dtype) != 1) return hard_swish(call.number(0));
  const Declared& from = call.operand(0);
  return tabulated(call.input(0), [&](Value codes) {
    return as_codes(hard_swish_codes(codes - from.zero_point(), from.scale(), call.result().scale()), call.result());
  });
}

/// The int16 kernels of the sigmoid and the hyperbolic tangent share a table of the sigmoid from 0 to 10.6. This gives
/// its value for the magnitude of `x`, where 2^`bits` make a 24th, with 16 + `bits` bits after the point.
Value sigmoid_from_table(Value x, int bits) {
  constexpr int kKnots = 256;
  constexpr double kSpacing = 1.0 / 24;
  const auto curve = [](double knot) { return std::ldexp(1 / (1 + std::exp(-knot * kSpacing)), 16); };
  // A chord lies under the curve, so each knot is raised by half of the gap.
  Ints knots{1 << 15};
  for (int knot = 1; knot < kKnots - 1; ++knot) {
    const double gap = curve(knot) - (curve(knot - 0.5) + curve(knot + 0.5)) / 2;
    knots.push_back(std::llround(curve(knot) + gap / 2));
  }
  knots.insert(knots.end(), 2, UINT16_MAX);
  const Value table = constant(x.graph(), Tensor::of_integers(kInt64, {std::ssize(knots)}, knots));
  const Value knot = minimum(shift_right(abs(x), bits), scalar_like(x, kKnots - 1));
  const Value base = gather(table, {knot});
  return shift_left(base, bits) + (abs(x) - shift_left(knot, bits)) * (gather(table, {knot + 1}) - base);
}

/// An int16 input in steps of 1 / (3 * 4096), by a multiplier of 15 bits.
Value in_table_steps(Call& call) {
  double factor = call.operand(0).scale() * 3 * 4096;
  int bits = 0;
  for (; factor <= INT16_MAX / 2.0 && bits <= 30; ++bits) factor *= 2;
  const Value x = centered(call, 0);
  return bits == 0 ? x * std::trunc(factor) : fixed_product(x, scalar_like(x, std::trunc(factor)), bits);
}

bool is_unit_int16(Call& call) {
  return call.is_quantized() && call.operand(0).dtype == kInt16 && call.result().scale() == 0x1p-15;
}

Value logistic(Call& call) {
  if (!is_unit_int16(call)) return applied(call, sigmoid);
  const Value x = in_table_steps(call);
  const Value upper = minimum(sigmoid_from_table(x, 9), scalar_like(x, INT16_MAX << 10));
  return shift_right(where(less(x, scalar_like(x, 0)), 0x1p25 - 1 - upper, upper) + 0x1p9, 10);
}

Value hyperbolic_tangent(Call& call) {
  if (!is_unit_int16(call)) return applied(call, ops::tanh);
  const Value x = in_table_steps(call);
  const Value upper = sigmoid_from_table(x, 8) - 0x1p23;
  return shift_right(where(less(x, scalar_like(x, 0)), -1 - upper, upper) + 0x1p7, 8);
}

/// A quantised kernel gives the least or the greatest code where the function has no value.
Value positive_or(Value x, Value y, Call& call, double code) {
  if (!call.is_quantized()) return y;
  return where(less(scalar_like(x, 0), x), y,
               scalar_like(y, (code - call.result().zero_point()) * call.result().scale()));
}

Value logarithm(Call& call) {
  const double least = size_of(call.result().dtype) == 2 ? INT16_MIN : INT8_MIN;
  return applied(call, [&](Value x) { return positive_or(x, log(x), call, least); });
}

/// The quantised kernel truncates.
Value root(Call& call) {
  const Value y = sqrt(call.number(0));
  return call.is_quantized() ? as_codes(map(Function::kFloor, {y / call.result().scale()}), call.result()) : y;
}

Value inverse_root(Call& call) {
  if (!call.is_quantized() || size_of(call.result().dtype) != 1) {
    return applied(call, [&](Value x) { return positive_or(x, 1.0 / sqrt(x), call, INT16_MAX); });
  }
  constexpr int kFractionBits = 20;
  const Declared& from = call.operand(0);
  const double factor = 1.0 / (std::sqrt(float(from.scale())) * float(call.result().scale()));
  return tabulated(call.input(0), [&](Value codes) {
    const Value x = codes - from.zero_point();
    const auto [mantissa, exponent] = fixed_inverse_root(x);
    const Value fine = rescale(scalar_like(x, 1), mantissa, exponent + kFractionBits);
    const Value steps = rescale(fine, std::ldexp(factor, -kFractionBits));
    return as_codes(where(less(scalar_like(x, 0), x), steps, scalar_like(x, INT32_MAX)), call.result());
  });
}

}  // namespace

Operators activation_operators() {
  return {
      {"ELU", +[](Call& call) { return applied(call, [](Value x) { return elu(x, 1); }); }},
      {"EXP", +[](Call& call) { return applied(call, ops::exp); }},
      {"GELU", +[](Call& call) { return applied(call, call.flag("approximate") ? tanh_gelu : gelu); }},
      {"HARD_SWISH", hard_swish_operator},
      {"LEAKY_RELU", leaky_rectifier},
      {"LOG", logarithm},
      {"LOGISTIC", logistic},
      {"PRELU", parametric_rectifier},
      {"RELU", +[](Call& call) { return rectifier(call, {0}); }},
      {"RELU6", +[](Call& call) { return rectifier(call, {0, 6}); }},
      {"RELU_0_TO_1", +[](Call& call) { return rectifier(call, {0, 1}); }},
      {"RELU_N1_TO_1", +[](Call& call) { return rectifier(call, {-1, 1}); }},
      {"RSQRT", inverse_root},
      {"SQRT", root},
      {"TANH", hyperbolic_tangent},
  };
}

}  // namespace kiln::tflite
