// Sequences, optionals and state as inputs and outputs.
//
// A graph takes and gives only tensors. A sequence is its elements, and next a table of their shapes; an optional is
// its value, and next a flag. Marks say which tensors are such companions of the one before. Another says
// which outputs are state. Marks compute nothing.
#pragma once

#include <optional>

#include "ops/sequence_algorithms.h"

namespace kiln::ops {

struct Companion {
  enum class Role { kShapes, kPresence };

  Role role;
  /// For shapes, unless even the rank varies.
  std::optional<Outline> outline;
};

/// Adds an input or an output, with the composite `input_companion(x)` or `output_companion(x) {role, outline}`. Its
/// name is made from that of the tensor that it goes with.
Value add_companion_input(Graph& graph, const std::string& owner, Type type, const Companion& companion);
void add_companion_output(const std::string& owner, Value x, const Companion& companion);

bool is_mark(const Node& node);
/// What an input or an output has been marked as.
std::optional<Companion> input_companion(Value input);
std::optional<Companion> output_companion(Value output);

/// An output that the next call gets as an input.
struct State {
  int input;
  /// The input's, but in terms of the other inputs' extents wherever it has to agree with them.
  Shape shape;
};

/// Composite `state(x) {input, shape}`, for an output.
Value mark_state(Value x, const State& state);
std::optional<State> output_state(Value output);

}  // namespace kiln::ops
