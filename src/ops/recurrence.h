// Loops that walk along the first axis of some tensors, carrying a state.
#pragma once

#include <functional>

#include "ir/graph.h"

namespace kiln::ops {

/// Gives, in the graph of a step, a value of the graph round the loop. What depends on constants alone is a constant
/// there too, so that weights are packed.
using Capture = std::function<Value(Value)>;

struct Recurrence {
  Values sequences;          // of one length, along their first axis
  Values state;              // before the first step; every step keeps its types
  std::vector<Type> yields;  // of one step
  bool reverse = false;
};

/// From an element of each sequence and the state, gives the next state and then the yields.
using Step = std::function<Values(const Capture& outer, const Values& elements, const Values& state)>;

/// Gives the last state and then the yields, each stacked along a new first axis in the order of the sequences.
Values recur(const Recurrence& recurrence, const Step& step);

}  // namespace kiln::ops
