// LSTMs in floats. They have more parts than ops/recurrent_cells.h knows, but the same products.
#include "import/tflite/operators/operators.h"
#include "import/tflite/operators/recurrent.h"
#include "ops/diagonals.h"
#include "ops/recurrence.h"

namespace kiln::tflite {
namespace {

using namespace ops;

constexpr double kNormEpsilon = 1e-8;

Value clipped(Value x, double limit) { return limit > 0 ? clamp(x, -limit, limit) : x; }

class FloatLstm {
 public:
  FloatLstm(Call& call, const LstmInputs& at)
      : call_(call),
        at_(at),
        // With no input gate, it is one less the forget gate.
        first_(call.optional_item(at.weights) ? kInputGate : kForgetGate),
        has_norms_(at.norms && call.optional_item(*at.norms + kForgetGate)),
        activation_(recurrent_activation(call)) {}

  Value run(const Direction& direction) {
    Value x = direction.input;
    Value weights = joined(at_.weights);
    if (direction.auxiliary) {
      x = concat({x, direction.auxiliary}, -1);
      weights = concat({weights, joined(at_.auxiliary_weights)}, -1);
    }
    Value projected = contract(x, weights, {"tbf", "gf", "tbg"});
    if (!has_norms_) projected = projected + joined(at_.biases());
    recurrent_weights_ = joined(at_.recurrent_weights(), call_.flag("diagonal"));
    width_ = call_.input(at_.weights + kForgetGate).dim(0);

    const Values state{call_.state(at_.hidden, {x.dim(1), recurrent_weights_.dim(1)}),
                       call_.state(at_.memory(), {x.dim(1), width_})};
    const Values results =
        recur({{projected}, state, {state[0].type()}, direction.reverse}, std::bind_front(&FloatLstm::step, this));
    call_.update(at_.hidden, results[0]);
    call_.update(at_.memory(), results[1]);
    return results[2];
  }

 private:
  /// The inputs of all the gates, one after another.
  Value joined(std::size_t position, bool are_diagonals = false) {
    Values parts;
    for (int gate = first_; gate <= kOutputGate; ++gate) {
      const Value part = call_.weights(position + gate);
      parts.push_back(are_diagonals ? diagonal_matrix(part) : part);
    }
    return concat(parts, 0);
  }

  Values step(const Capture& outer, const Values& elements, const Values& state) {
    const auto weight = [&](std::size_t position) { return outer(call_.weights(position)); };
    const Value sums = contract(state[0], outer(recurrent_weights_), {"bh", "gh", "bg"}) + elements[0];
    const auto gate = [&](LstmGate which, Value seen) {
      Value x = slice_axis(sums, 1, width_ * (which - first_), width_);
      if (seen && call_.optional_item(at_.peephole(which))) x = x + weight(at_.peephole(which)) * seen;
      if (!has_norms_) return x;
      x = standardize(x, {1}, kNormEpsilon) * weight(*at_.norms + which);
      return x + weight(at_.biases() + which);
    };
    const Value forget = sigmoid(gate(kForgetGate, state[1]));
    const Value input = first_ == kInputGate ? sigmoid(gate(kInputGate, state[1])) : 1.0 - forget;
    const Value kept = forget * state[1];
    const Value memory = clipped(input * activation_(gate(kCandidate, {})) + kept, call_.real("cell_clip", 0));
    const Value output = sigmoid(gate(kOutputGate, memory));
    Value hidden = output * activation_(memory);

    const double limit = call_.real("projection_clip", 0);
    const bool has_bias = bool(call_.optional_item(at_.projection_bias()));
    if (call_.optional_item(at_.projection())) {
      hidden = contract(hidden, weight(at_.projection()), {"bc", "hc", "bh"});
      hidden = clipped(has_bias ? hidden + weight(at_.projection_bias()) : hidden, limit);
    }
    return {hidden, memory, hidden};
  }

  Call& call_;
  LstmInputs at_;
  LstmGate first_;
  bool has_norms_;
  Activation activation_;
  Value recurrent_weights_;
  Dim width_;
};

/// `arrange` makes a sequence of the first input.
Value lstm_forward(Call& call, const std::function<Value(Value)>& arrange) {
  return call.is_quantized() ? integer_lstm(call, arrange(call.input(0)))
                             : FloatLstm(call, {}).run({arrange(call.number(0))});
}

/// One matrix for the input and the hidden state together, whose gates are input, candidate, forget and output.
Values basic_lstm(Call& call) {
  enum { kInput, kHidden, kWeights, kBias, kMemory };
  if (call.is_quantized()) unsupported("the basic kernel is supported only in floats");
  call.choice<bool>("activation", {{"tanh", true}});
  const Value joined = concat({call.number(kInput), call.number(kHidden)}, -1);
  const Value sums = matmul(joined, transpose(call.number(kWeights), {1, 0})) + call.number(kBias);
  const Value past = call.number(kMemory);
  const auto gate = [&](int which) { return slice_axis(sums, -1, past.dim(-1) * which, past.dim(-1)); };
  const Value kept = sigmoid(gate(2)) * past;
  const Value input = sigmoid(gate(0));
  const Value memory = input * tanh(gate(1)) + kept;
  const Value output = sigmoid(gate(3));
  const Value hidden = output * tanh(memory);
  call.update(kHidden, hidden);
  call.update(kMemory, memory);
  return {hidden, memory, joined, sums};
}

Values lstm_step(Call& call) {
  if (call.choice<bool>("kernel", {{"full", false}, {"basic", true}})) return basic_lstm(call);
  const bool is_sequence = call.input(0).rank() == 3;
  const Value y = lstm_forward(call, [&](Value x) { return is_sequence ? x : expand_dims(x, {0}); });
  return {is_sequence ? y : squeeze(y, {0})};
}

Value sequence_lstm(Call& call) {
  const bool time_major = call.flag("time_major");
  return time_first(lstm_forward(call, [&](Value x) { return time_first(x, time_major); }), time_major);
}

Values bidirectional_lstm(Call& call) {
  const LstmInputs forward{.weights = 1, .hidden = 35, .norms = {}, .auxiliary_weights = 40};
  const LstmInputs backward{.weights = 18, .hidden = 37, .norms = {}, .auxiliary_weights = 44};
  const bool has_auxiliary_weights = bool(call.optional_item(forward.auxiliary_weights + kForgetGate));
  return in_both_directions(call, call.optional_number(39), has_auxiliary_weights, call.flag("time_major", true),
                            [&](const Direction& direction) {
                              return FloatLstm(call, direction.reverse ? backward : forward).run(direction);
                            });
}

}  // namespace

Operators lstm_operators() {
  return {
      {"BIDIRECTIONAL_SEQUENCE_LSTM", bidirectional_lstm},
      {"LSTM", lstm_step},
      {"UNIDIRECTIONAL_SEQUENCE_LSTM", sequence_lstm},
  };
}

}  // namespace kiln::tflite
