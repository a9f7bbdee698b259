// Operators that round floats as quantisation would, and the one that expands quantised weights.
#include <cfloat>
#include <cmath>

#include "import/tensorflow/operators/operators.h"
#include "ops/arithmetic.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

/// The least and the greatest code.
struct Codes {
  double least;
  double greatest;
};

Codes codes_of(std::int64_t bits, bool is_signed, bool narrow) {
  if (bits < 1 || bits > 32) unsupported("codes of ", bits, " bits are not supported");
  const double least = is_signed ? -std::ldexp(1, bits - 1) : 0;
  return {least + narrow, least + std::ldexp(1, bits) - 1};
}

Value round_half_up(Value x) { return map(kFloor, {x + 0.5}); }

/// The range first moves, so that zero is a code.
Value fake_quantize(Call& call, Value low, Value high) {
  const auto [least, greatest] = codes_of(call.integer("num_bits", 8), false, call.flag("narrow_range"));
  const Value step = (high - low) / (greatest - least);
  const Value zero_point = round_half_up(clamp(least - low / step, least, greatest));
  const Value first = (least - zero_point) * step;
  const Value last = (greatest - zero_point) * step;
  const Value inverse = (greatest - least) / (high - low);
  const Value shifted = maximum(minimum(call.input(0), last), first) - first;
  const Value y = round_half_up(shifted * inverse - round_half_up(-first * inverse)) * step;
  return where(cast(step, DType::kBool), y, scalar_like(y, 0));
}

Value fake_quantize_by_attributes(Call& call) {
  const Value low = scalar_like(call.input(0), call.real("min", -6));
  return fake_quantize(call, low, scalar_like(low, call.real("max", 6)));
}

Value fake_quantize_by_inputs(Call& call) { return fake_quantize(call, call.input(1), call.input(2)); }

/// The ends of a range, made to broadcast: there is one for all, or one for each position along the attribute `axis`.
Value range_end(Call& call, std::size_t position) {
  const std::int64_t axis = call.integer("axis", -1);
  return axis == -1 ? as_scalar(call.input(position)) : along_axis(call.input(position), call.input(0), axis);
}

/// Symmetric: the side of the range that needs the wider steps decides them.
Value round_to_codes(Call& call, std::int64_t bits, bool range_given) {
  const Value x = call.input(0);
  const bool is_signed = call.flag("signed_input", true);
  const auto [least, greatest] = codes_of(bits, is_signed, call.flag("narrow_range") && is_signed);
  Value low = range_end(call, 1);
  Value high = range_end(call, 2);
  if (!range_given) {
    Ints axes = axes_between(0, x.rank());
    std::erase(axes, call.integer("axis", -1));
    low = reduce(kMin, x, axes, kKeepDims);
    high = reduce(kMax, x, axes, kKeepDims);
  }
  const auto scale_for = [&](double code, Value end) {
    return where(less(scalar_like(x, 0), end * code), code / end, scalar_like(x, FLT_MAX));
  };
  const Value low_decides = less(scale_for(least, low), scale_for(greatest, high));
  const Value scale = minimum(scale_for(least, low), scale_for(greatest, high));
  const Value step = where(low_decides, low / least, high / greatest);
  const Value bounded = range_given ? maximum(minimum(x, step * greatest), step * least) : x;
  const bool to_even = call.choice<bool>("round_mode", {{"HALF_TO_EVEN", true}, {"HALF_UP", false}});
  return (to_even ? map(kRound, {bounded * scale}) : round_half_up(bounded * scale)) * step;
}

Value round_to_fixed_codes(Call& call) {
  return round_to_codes(call, call.integer("num_bits", 8), call.flag("range_given"));
}

Value round_to_given_codes(Call& call) {
  return round_to_codes(call, call.static_integer(call.input(3), "number of bits"), call.flag("range_given", true));
}

Value expand_codes(Call& call) {
  enum Mode { kCombined, kFirst, kScaled };
  const auto mode =
      call.choice<Mode>("mode", {{"MIN_COMBINED", kCombined}, {"MIN_FIRST", kFirst}, {"SCALED", kScaled}});
  const DType stored = call.input(0).dtype();
  const bool narrow = call.flag("narrow_range") && mode == kScaled;
  const auto [least, greatest] = codes_of(bits_of(stored), is_signed_integer(stored), narrow);
  const Value codes = cast(call.input(0), DType::kFloat32);
  const DType dtype = call.dtype("dtype", DType::kFloat32);
  Value low = range_end(call, 1);
  const Value high = range_end(call, 2);
  if (mode == kScaled)
    return cast(codes * (least < 0 ? maximum(low / least, high / greatest) : high / greatest), dtype);
  const Value step = (high - low) / (greatest - least);
  if (mode == kFirst) low = where(cast(step, DType::kBool), round_half_away(low / step) * step, low);
  return cast((codes - least) * step + low, dtype);
}

}  // namespace

Operators quantization_operators() {
  return {
      {"Dequantize", expand_codes},
      {"FakeQuantWithMinMaxArgs", fake_quantize_by_attributes},
      {"FakeQuantWithMinMaxVars", fake_quantize_by_inputs},
      {"FakeQuantWithMinMaxVarsPerChannel", fake_quantize_by_inputs},
      {"QuantizeAndDequantizeV2", round_to_fixed_codes},
      {"QuantizeAndDequantizeV3", round_to_given_codes},
      {"QuantizeAndDequantizeV4", round_to_fixed_codes},
  };
}

}  // namespace kiln::tensorflow
