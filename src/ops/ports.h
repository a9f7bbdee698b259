// Sequences and optionals as inputs and outputs.
//
// A graph takes and gives only tensors. A sequence is its elements, and next a table of their shapes; an optional is
// its value, and next a flag. Marks say which tensors are such companions of the one before. They compute nothing.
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

/// What an input or an output has been marked as.
std::optional<Companion> input_companion(Value input);
std::optional<Companion> output_companion(Value output);

}  // namespace kiln::ops
