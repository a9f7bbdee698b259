// Loops of either version.
#pragma once

#include <functional>

#include "import/tensorflow/operand.h"

namespace kiln::tensorflow {

struct Iterated {
  Operands next;
  /// A bool scalar: whether to go on.
  Value again;
};

/// Adds an iteration to a draft. It is called several times, as more is learnt of the loop.
using Iteration = std::function<Iterated(Draft&, const Dim& iteration, const Operands& present)>;

/// TensorFlow has a loop carry all that it uses, weights and sizes too, and count its own iterations. Here what never
/// changes stays outside, and a loop whose condition only compares counters has a length that is a dimension.
Operands run_loop(Draft& draft, Value start, const Operands& initial, const Iteration& iteration);

}  // namespace kiln::tensorflow
