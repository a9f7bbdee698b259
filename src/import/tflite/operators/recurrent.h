// What the recurrent operators share. Inside, a sequence is [time, batch, features].
#pragma once

#include "import/tflite/call.h"
#include "ops/recurrent_cells.h"

namespace kiln::tflite {

/// The function that the option "activation" names.
ops::Activation recurrent_activation(Call& call);

/// Between a sequence and the operator's layout, in either direction.
Value time_first(Value x, bool time_major);

/// What one direction of a bidirectional layer reads.
struct Direction {
  Value input;
  /// A second input, which has weights of its own. May be null.
  Value auxiliary;
  bool reverse = false;
};

/// Runs `layer` in both directions. An `auxiliary` input that has no weights is the backward one's only input.
Values in_both_directions(Call& call, Value auxiliary, bool has_auxiliary_weights, bool time_major,
                          const std::function<Value(const Direction&)>& layer);

/// Where the inputs of an LSTM are. A gate's is that many further on, but the candidate has no peephole.
enum LstmGate { kInputGate, kForgetGate, kCandidate, kOutputGate };
struct LstmInputs {
  std::size_t weights = 1;
  std::size_t hidden = 18;
  std::optional<std::size_t> norms = 20;
  std::size_t auxiliary_weights = 0;

  std::size_t recurrent_weights() const { return weights + 4; }
  std::size_t peephole(LstmGate gate) const { return weights + 8 + std::min<int>(gate, kCandidate); }
  std::size_t biases() const { return weights + 11; }
  std::size_t projection() const { return weights + 15; }
  std::size_t projection_bias() const { return weights + 16; }
  std::size_t memory() const { return hidden + 1; }
};

/// An LSTM of int8 inputs and weights, and int16 gates and memory. `x` is the codes of the sequence.
Value integer_lstm(Call& call, Value x);

}  // namespace kiln::tflite
