// Simulated quantisation, in which codes are floats. A scale is the magnitude that the greatest code stands for.
#include <cmath>

#include "import/paddle/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/quantization.h"

namespace kiln::paddle {
namespace {

using namespace ops;

double greatest_code(Call& call) {
  const std::int64_t bits = call.integer("bit_length", 8);
  if (bits < 2 || bits > 32) fail("there are no codes of ", bits, " bits");
  return call.real("qmax", std::exp2(bits - 1) - 1);
}

/// The `round_type` 0 rounds halves to even, and 1 away from zero; only the first uses the least code.
Value codes_of(Call& call, Value x, Value scale, std::int64_t usual_rounding) {
  constexpr double kLeastScale = 1e-30;
  constexpr double kNudge = 1e-6;
  const double greatest = greatest_code(call);
  const double least = call.real("qmin", -greatest - 1);
  const Value inverse = 1.0 / where(less_equal(scale, scalar_like(scale, kLeastScale)), scale + kNudge, scale);
  if (call.integer("round_type", usual_rounding) == 0)
    return clamp(map(Function::kRound, {inverse * greatest * x}), least, greatest);
  return round_half_away(inverse * greatest * minimum(maximum(x, -scale), scale));
}

/// Null if the operator only watched the tensor while it was calibrated.
Value linear_scale(Call& call, Value x) {
  // Paddle's quantisation is symmetric: it reads no zero point.
  for (const std::size_t position : {2, 3, 4}) call.ignore_input(position);
  call.ignore({"moving_rate", "round_type", "qmin", "qmax"});
  expect_inference(call);
  const Value scale = spread(cast(call.input(1), x.dtype()), x, call.integer("quant_axis", 0));
  return call.flag("only_observer") ? Value() : scale;
}

Value quantize_by_scale(Call& call) {
  const Value x = call.input(0);
  const Value scale = linear_scale(call, x);
  return scale ? codes_of(call, x, scale, 0) : x;
}

Value dequantize_by_scale(Call& call) {
  const Value x = cast(call.input(0), call.input(1).dtype());
  const Value scale = linear_scale(call, x);
  return scale ? x * scale / greatest_code(call) : x;
}

Value through_codes(Call& call, Value scale) {
  return codes_of(call, call.input(0), scale, 1) * scale / greatest_code(call);
}

Value through_own_range(Call& call) {
  const Value x = call.input(0);
  Ints axes = axes_between(0, x.rank());
  if (call.has("quant_axis")) std::erase(axes, normalize_axis(call.integer("quant_axis"), x.rank()));
  return through_codes(call, reduce(Function::kMax, abs(x), axes, kKeepDims));
}

/// The rest of the inputs are the running average that training keeps.
void ignore_average(Call& call, std::size_t first) {
  call.ignore({"moving_rate", "window_size"});
  call.ignore_input(first);
  call.ignore_input(first + 1);
}

Value stored_range(Call& call) {
  ignore_average(call, 2);
  expect_inference(call);
  return as_scalar(call.input(1));
}

Value through_stored_range(Call& call) { return through_codes(call, stored_range(call)); }
Value to_stored_range(Call& call) { return codes_of(call, call.input(0), stored_range(call), 1); }

Value from_one_range(Call& call) { return call.input(0) * as_scalar(call.input(1)) / call.real("max_range"); }

/// Weights have a scale for each channel. The result of a layer has those, and then the one of its input.
Value from_channel_ranges(Call& call) {
  const Values scales = call.tensors(1);
  const Ints bits = call.integers("quant_bits");
  if (bits.size() < scales.size()) fail("quant_bits needs a number for each of its scales");
  const std::int64_t own_axis = call.integer("quant_axis", 0);
  const std::int64_t result_axis = call.integer("x_num_col_dims", 1);
  Value y = call.input(0);
  for (std::size_t i = 0; i < scales.size(); ++i) {
    y = y * (spread(scales[i], y, scales.size() == 1 ? own_axis : result_axis) / (std::exp2(bits[i] - 1.0) - 1));
  }
  return y;
}

Value observe_range(Call& call) {
  ignore_average(call, 1);
  return call.input(0);
}

}  // namespace

Operators quantization_operators() {
  return {
      {"dequantize_linear", dequantize_by_scale},
      {"fake_channel_wise_dequantize_max_abs", from_channel_ranges},
      {"fake_channel_wise_quantize_dequantize_abs_max", through_own_range},
      {"fake_dequantize_max_abs", from_one_range},
      {"fake_quantize_dequantize_abs_max", through_own_range},
      {"fake_quantize_dequantize_moving_average_abs_max", through_stored_range},
      {"fake_quantize_moving_average_abs_max", to_stored_range},
      {"fake_quantize_range_abs_max", to_stored_range},
      {"moving_average_abs_max_scale", observe_range},
      {"quantize_linear", quantize_by_scale},
  };
}

}  // namespace kiln::paddle
