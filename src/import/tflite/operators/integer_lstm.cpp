// The LSTM of fully quantised models. A gate has 3 integer bits before its activation and none after it, and the scale
// of the memory is a power of two. LiteRT works out the multipliers in float32.
#include <cmath>

#include "import/tflite/operators/operators.h"
#include "import/tflite/operators/recurrent.h"
#include "ops/fixed_functions.h"
#include "ops/recurrence.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum DType;

constexpr int kWidth = 16;
constexpr int kGateIntegerBits = 3;
constexpr int kGateFractionBits = kWidth - 1 - kGateIntegerBits;
constexpr int kUnitBits = kWidth - 1;
/// The intermediate tensors are the four gates before they are normalised, and then this one.
constexpr std::size_t kUnprojected = 4;
constexpr LstmInputs kAt;

/// Standardises each row, with 10 bits after the point. A row that hardly varies gets the variance `least`.
Value standardized_gate(Value x, std::int64_t least) {
  constexpr int kOne = 1 << 10;
  const std::int64_t count = std::max<std::int64_t>(x.dim(1).value(), 1);
  const Value mean = sum(x, {1}, kKeepDims) * kOne / count;
  const Value variance =
      (sum(x * x, {1}, kKeepDims) * std::floor(kOne * kOne / double(count)) - mean * mean) / (kOne * kOne);
  const auto [mantissa, exponent] =
      fixed_inverse_root(where(less(variance, scalar_like(x, 1)), scalar_like(x, least), variance));
  return rescale(x * kOne - mean, mantissa, exponent);
}

class IntegerLstm {
 public:
  explicit IntegerLstm(Call& call)
      : call_(call),
        first_(call.optional_item(kAt.weights) ? kInputGate : kForgetGate),
        has_norms_(bool(call.optional_item(*kAt.norms + kForgetGate))),
        memory_exponent_(std::lround(std::log2(scale(kAt.memory())))) {
    if (call.operand(0).dtype != kInt8 || call.intermediate_count() != kUnprojected + 1) {
      unsupported("a quantised LSTM must have int8 inputs and int16 gates");
    }
    if (memory_exponent_ < -kUnitBits || memory_exponent_ > -9) fail("the scale of its memory is out of range");
    call.ignore({"activation", "asymmetric_inputs"});
  }

  Value run(Value x) {
    x = cast(x, kInt32) - call_.operand(0).zero_point();
    Values projected;
    for (int gate = first_; gate <= kOutputGate; ++gate) {
      Value sums = contract(x, centered(call_, kAt.weights + gate, kInt32), {"tbf", "gf", "tbg"});
      if (!has_norms_) sums = sums + call_.input(kAt.biases() + gate);
      projected.push_back(saturate(rescale(sums, scale(kAt.weights + gate) * scale(0) / gate_scale(gate)), kWidth));
    }
    const Shape sizes = call_.input(kAt.recurrent_weights() + kForgetGate).shape();
    expect_exact_rank(call_.input(kAt.recurrent_weights() + kForgetGate), 2);
    const Values state{call_.state(kAt.hidden, {x.dim(1), sizes[1]}), call_.state(kAt.memory(), {x.dim(1), sizes[0]})};
    const Values results = recur({projected, state, {state[0].type()}}, std::bind_front(&IntegerLstm::step, this));
    call_.update(kAt.hidden, results[0]);
    call_.update(kAt.memory(), results[1]);
    return results[2];
  }

 private:
  float scale(std::size_t position) const { return call_.operand(position).scale(); }
  float gate_scale(int gate) const {
    return has_norms_ ? call_.intermediate(gate).scale() : std::ldexp(1, -kGateFractionBits);
  }
  Value whole(const Capture& outer, std::size_t position) { return outer(cast(call_.input(position), kInt64)); }

  /// Before its activation. `seen` is the memory, for a gate that may have a peephole.
  Value gate(const Capture& outer, LstmGate which, Value projected, Value hidden, Value seen) {
    const std::size_t recurrent = kAt.recurrent_weights() + which;
    const Value sums = contract(hidden, outer(centered(call_, recurrent, kInt32)), {"bh", "gh", "bg"});
    Value x = saturate(projected + rescale(sums, scale(recurrent) * scale(kAt.hidden) / gate_scale(which)), kWidth);
    if (const std::size_t peephole = kAt.peephole(which); seen && call_.optional_item(peephole)) {
      const float factor = std::ldexp(scale(peephole), memory_exponent_) / gate_scale(which);
      x = saturate(x + rescale(seen * whole(outer, peephole), factor), kWidth);
    }
    if (!has_norms_) return x;
    const float norm_scale = scale(*kAt.norms + which);
    x = standardized_gate(x, std::max(1, int(std::min(10000 * norm_scale, 0x1p30F))));
    x = x * whole(outer, *kAt.norms + which);
    x = rounding_shift(x + whole(outer, kAt.biases() + which), 10);
    return saturate(rescale(x, std::ldexp(norm_scale, kGateFractionBits)), kWidth);
  }

  /// The option is a real, and 0 for no limit.
  Value clipped_codes(Value x, std::string_view option, float step, int width) {
    const float limit = std::min<float>(std::trunc(float(call_.real(option, 0)) / step), (1 << (width - 1)) - 1);
    return limit > 0 ? clamp(x, -limit, limit) : saturate(x, width);
  }

  Value output(const Capture& outer, Value gated) {
    const Declared& unprojected = call_.intermediate(kUnprojected);
    const Value steps = rescale(gated, float(std::ldexp(1 / unprojected.scale(), -2 * kUnitBits)));
    const double zero = unprojected.zero_point();
    call_.ignore("projection_clip");
    if (!call_.optional_item(kAt.projection())) return saturate(steps + zero, 8);

    const Value narrowed = cast(saturate(steps - zero, 8) + zero, kInt32);
    Value sums = contract(narrowed, outer(centered(call_, kAt.projection(), kInt32)), {"bc", "hc", "bh"});
    if (const Value bias = call_.optional_input(kAt.projection_bias())) sums = sums + outer(bias);
    const Value y = rescale(sums, scale(kAt.projection()) * float(unprojected.scale()) / scale(kAt.hidden));
    return clipped_codes(y + call_.operand(kAt.hidden).zero_point(), "projection_clip", call_.result().scale(), 8);
  }

  Values step(const Capture& outer, const Values& projected, const Values& state) {
    const Value hidden = cast(state[0], kInt32) - call_.operand(kAt.hidden).zero_point();
    const Value past = cast(state[1], kInt64);
    const auto opening = [&](LstmGate which, Value seen) {
      return fixed_sigmoid(gate(outer, which, projected[which - first_], hidden, seen), kGateIntegerBits, kWidth);
    };
    const Value forget = opening(kForgetGate, past);
    const Value input = first_ == kInputGate ? opening(kInputGate, past) : INT16_MAX - forget;
    const Value candidate =
        fixed_tanh(gate(outer, kCandidate, projected[kCandidate - first_], hidden, {}), kGateIntegerBits, kWidth);
    const Value kept = rounding_shift(forget * past, kUnitBits);
    const Value memory = clipped_codes(kept + rounding_shift(input * candidate, 2 * kUnitBits + memory_exponent_),
                                       "cell_clip", scale(kAt.memory()), kWidth);
    const Value open = opening(kOutputGate, memory);
    const Value y = cast(output(outer, open * fixed_tanh(memory, kUnitBits + memory_exponent_, kWidth)), kInt8);
    return {y, cast(memory, kInt16), y};
  }

  Call& call_;
  LstmGate first_;
  bool has_norms_;
  int memory_exponent_;
};

}  // namespace

Value integer_lstm(Call& call, Value x) { return IntegerLstm(call).run(x); }

}  // namespace kiln::tflite
