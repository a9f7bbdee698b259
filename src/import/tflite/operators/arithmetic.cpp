// Elementwise arithmetic, comparisons and logic.
#include "ops/arithmetic.h"

#include <cmath>

#include "import/tflite/operators/operators.h"
#include "ops/special_functions.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum Function;

template <Function function>
Value unary(Call& call) {
  return map(function, {call.number(0)});
}

template <Value (*function)(Value, Value)>
Value binary(Call& call) {
  const Value a = call.number(0);
  return function(a, call.number(1));
}

/// For bits, and for codes that all have one scale.
template <Function function>
Value binary_on_codes(Call& call) {
  return map(function, {call.input(0), call.input(1)});
}

/// How much finer the steps of a sum of bytes are than those of its operands.
constexpr int kBitsForBytes = 20;

/// Two quantised operands in common steps, which are so fine that the sum loses nothing that the result would show.
struct Aligned {
  Aligned(Call& call, int extra_bits) {
    const double coarse = 2 * std::max(call.operand(0).scale(), call.operand(1).scale());
    for (const int i : {0, 1}) {
      const double factor = call.operand(i).scale() / coarse;
      operands.push_back(extra_bits == kBitsForBytes && size_of(call.operand(0).dtype) == 1 &&
                                 size_of(call.operand(1).dtype) == 1
                             ? rescale_shifted(centered(call, i, DType::kInt32), extra_bits, factor)
                             : rescale(shift_left(centered(call, i), extra_bits), factor));
    }
    step = std::ldexp(coarse, -extra_bits);
  }

  Values operands;
  double step;
};

/// How far the codes of `tensor` shift right to become those of `result`, if both scales are powers of two.
std::optional<int> shift_between(const Declared& tensor, const Declared& result) {
  const double from = std::log2(tensor.scale());
  const double to = std::log2(result.scale());
  const auto is_whole = [](double x) { return std::abs(x - std::round(x)) < 1e-3; };
  return is_whole(from) && is_whole(to) && from <= to ? std::optional<int>(std::lround(to - from)) : std::nullopt;
}

template <Function add_or_subtract>
Value signed_sum(Call& call) {
  const Bounds bounds = fused_activation(call);
  const bool may_shift = call.flag("shifts_int16", true);
  if (!call.is_quantized()) return bounded(map(add_or_subtract, {call.number(0), call.number(1)}), bounds);

  const bool is_wide = size_of(call.result().dtype) == 2;
  const std::optional<int> first = shift_between(call.operand(0), call.result());
  const std::optional<int> second = shift_between(call.operand(1), call.result());
  if (is_wide && may_shift && first && second) {
    const Values shifted{rounding_shift(centered(call, 0), *first), rounding_shift(centered(call, 1), *second)};
    return as_codes(map(add_or_subtract, shifted), call.result(), bounds);
  }
  const Aligned aligned(call, is_wide ? 15 : kBitsForBytes);
  const Value total = map(add_or_subtract, aligned.operands);
  const double factor = aligned.step / call.result().scale();
  return as_codes(total.dtype() == DType::kInt32 ? rescale_narrow(total, {factor}, is_rectified(call.result(), bounds))
                                                 : rescale(total, factor),
                  call.result(), bounds);
}

Value squared_difference(Call& call) {
  if (!call.is_quantized()) {
    const Value difference = map(kSub, {call.number(0), call.number(1)});
    return difference * difference;
  }
  const Aligned aligned(call, size_of(call.result().dtype) == 2 ? 0 : 7);
  const Value difference = map(kSub, aligned.operands);
  return as_codes(rescale(difference * difference, aligned.step * aligned.step / call.result().scale()), call.result());
}

Value multiply(Call& call) {
  const Bounds bounds = fused_activation(call);
  if (call.result().kind == Declared::Kind::kComplex) {
    const Complex a = complex_parts(call.input(0));
    return complex_of(a * complex_parts(call.input(1)));
  }
  if (!call.is_quantized()) return bounded(map(kMul, {call.number(0), call.number(1)}), bounds);
  const float factor = float(call.operand(0).scale()) * float(call.operand(1).scale()) / float(call.result().scale());
  return as_codes(rescale(map(kMul, {centered(call, 0), centered(call, 1)}), factor), call.result(), bounds);
}

Value divide(Call& call) { return bounded(map(kDiv, {call.number(0), call.number(1)}), fused_activation(call)); }

Value add_all(Call& call) {
  Value total = call.number(0);
  for (std::size_t i = 1; i < call.input_count(); ++i) total = total + call.number(i);
  return total;
}

Value absolute(Call& call) {
  if (!call.is_quantized()) return abs(call.number(0));
  const float factor = float(call.operand(0).scale()) / float(call.result().scale());
  return as_codes(rescale(abs(centered(call, 0)), factor), call.result());
}

Value square(Call& call) {
  const Value x = call.number(0);
  return x * x;
}

/// A count that is out of range is the nearest that is not.
Value right_shift(Call& call) {
  const Value x = call.input(0);
  return shift_right(x, clamp(call.input(1), 0, bits_of(x.dtype()) - 1));
}

/// Codes are compared as reals with 8 bits after the point.
Value comparable(Call& call, std::size_t position) {
  const Declared& tensor = call.operand(position);
  return tensor.is_quantized() ? rescale(shift_left(centered(call, position), 8), tensor.scale())
                               : call.number(position);
}

template <Function function, int first = 0>
Value compare(Call& call) {
  return map(function, {comparable(call, first), comparable(call, 1 - first)});
}

/// The older SELECT may have a condition for each row.
template <bool by_rows>
Value select(Call& call) {
  Value condition = call.input(0);
  const Value chosen = call.input(1);
  if (by_rows && condition.rank() == 1 && chosen.rank() > 1) condition = along_axis(condition, chosen, 0);
  return where(condition, chosen, call.input(2));
}

}  // namespace

Operators arithmetic_operators() {
  return {
      {"ABS", absolute},
      {"ADD", signed_sum<kAdd>},
      {"ADD_N", add_all},
      {"ATAN2", binary<atan2>},
      {"BITWISE_XOR", binary_on_codes<kXor>},
      {"CEIL", unary<kCeil>},
      {"COS", unary<kCos>},
      {"DIV", divide},
      {"EQUAL", compare<kEqual>},
      {"FLOOR", unary<kFloor>},
      {"FLOOR_DIV", binary<floor_divide>},
      {"FLOOR_MOD", binary<floor_mod>},
      {"GREATER", compare<kLess, 1>},
      {"GREATER_EQUAL", compare<kLessEqual, 1>},
      {"LESS", compare<kLess>},
      {"LESS_EQUAL", compare<kLessEqual>},
      {"LOGICAL_AND", binary_on_codes<kAnd>},
      {"LOGICAL_NOT", unary<kNot>},
      {"LOGICAL_OR", binary_on_codes<kOr>},
      {"MAXIMUM", binary_on_codes<kMax>},
      {"MINIMUM", binary_on_codes<kMin>},
      {"MUL", multiply},
      {"NEG", unary<kNeg>},
      {"NOT_EQUAL", +[](Call& call) { return map(kNot, {compare<kEqual>(call)}); }},
      {"POW", binary<power>},
      {"RIGHT_SHIFT", right_shift},
      {"ROUND", unary<kRound>},
      {"SELECT", select<true>},
      {"SELECT_V2", select<false>},
      {"SIGN", +[](Call& call) { return sign(call.number(0)); }},
      {"SIN", unary<kSin>},
      {"SQUARE", square},
      {"SQUARED_DIFFERENCE", squared_difference},
      {"STABLEHLO_ADD", binary<operator+ >},
      {"STABLEHLO_AND", binary_on_codes<kAnd>},
      {"STABLEHLO_MAXIMUM", binary_on_codes<kMax>},
      {"STABLEHLO_MINIMUM", binary_on_codes<kMin>},
      {"STABLEHLO_MULTIPLY", binary<operator*>},
      {"STABLEHLO_SHIFT_LEFT", binary_on_codes<kShiftLeft>},
      {"SUB", signed_sum<kSub>},
  };
}

}  // namespace kiln::tflite
