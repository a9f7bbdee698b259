// Stacks of recurrent layers, with the weights laid out as cuDNN has them. PyTorch and Paddle both follow it.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The gates of a GRU are reset, update and candidate. Those of an LSTM are input, forget, candidate and output.
enum class StackCell { kTanh, kRelu, kGru, kLstm };

/// One direction of one layer. The gates lie along the first axis, and the biases may be null.
struct StackWeights {
  Value input;
  Value recurrent;
  Value input_bias;
  Value recurrent_bias;
  /// As in an `LstmCell`. May be null.
  Value projection;
};

struct RecurrentStack {
  StackCell cell;
  /// Layer by layer, with the forward direction first.
  std::vector<StackWeights> weights;
  bool bidirectional = false;
  /// As in ops/recurrent_cells.h. May be null.
  Value lengths;
  /// The rate of the dropout between layers.
  double dropout = 0;
};

/// Takes `x` [length, batch, features], and each state as [weights, batch, hidden]. Computes in the type of `x`. Gives
/// the outputs of the last layer, and then the last states.
Values run_stack(Value x, const Values& initial, const RecurrentStack& layers);

}  // namespace kiln::ops
