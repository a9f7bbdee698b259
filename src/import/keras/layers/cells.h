// What recurrent layers do at each step. Sequences are [time, batch, ...].
#pragma once

#include <functional>

#include "import/keras/call.h"

namespace kiln::keras {

struct Steps {
  Value inputs;
  /// Or null. Where it is false the state stays as it is.
  Value mask;
  bool reverse = false;
  /// Given zeros of the types of a cell's states, gives what those start as.
  std::function<Values(const Values& zeros)> initial_state;
};

struct Run {
  /// The first of the states, after each step, in the order of the inputs.
  Value outputs;
  /// The same after the step that is taken last.
  Value last_output;
  Values states;
};

/// `call` is of the cell, or of a layer that has its settings.
using Cell = Run (*)(Call& call, const Steps& steps);
Run simple_cell(Call& call, const Steps& steps);
Run gru_cell(Call& call, const Steps& steps);
Run lstm_cell(Call& call, const Steps& steps);
Run convolutional_cell(Call& call, const Steps& steps);
/// The cell or cells within the layer of `call`.
Run inner_cells(Call& call, const Steps& steps);

}  // namespace kiln::keras
