// Recurrent layers, in one direction. Their input is [length, batch, features], and a state is [batch, hidden].
// Each gives the hidden state of every step, as [length, batch, hidden], and then its last states.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace kiln::ops {

using Activation = std::function<Value(Value)>;

/// Weights and biases hold their gates one after another along the first axis.
struct RecurrentLayer {
  Value input_weights;      // [gates * hidden, features]
  Value recurrent_weights;  // [gates * hidden, hidden]
  Value input_bias;
  Value recurrent_bias;
  /// An int64 for each sequence of the batch, or null. Past it the state stays as it is, and the output is zero.
  Value lengths;
  bool reverse = false;
  /// Instead of `lengths`, a bool for each step and sequence. Where it is false the state stays, and is the output.
  Value mask;
};

Values rnn(Value x, Value hidden, const RecurrentLayer& layer, const Activation& activation);

/// The gates are update, reset and candidate.
struct GruCell {
  Activation gate;
  Activation candidate;
  /// Whether the reset gate scales the recurrent product and its bias, and not the state that goes into it.
  bool reset_after = false;
};
Values gru(Value x, Value hidden, const RecurrentLayer& layer, const GruCell& cell);

/// The gates are input, output, forget and candidate.
struct LstmCell {
  Activation gate;
  Activation candidate;
  Activation output;
  Value peepholes;       // [3 * hidden], or null
  bool coupled = false;  // the forget gate is one less the input gate
  /// [narrow, hidden], or null. It narrows the hidden state, which the recurrent weights then take, but not the memory.
  Value projection;
};
Values lstm(Value x, Value hidden, Value memory, const RecurrentLayer& layer, const LstmCell& cell);

}  // namespace kiln::ops
