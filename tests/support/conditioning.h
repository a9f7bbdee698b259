// Whether a graph has one right answer.
#pragma once

#include "support/differential.h"

namespace kiln {

/// Whether the outputs stay right when each step that may round is a little off, and denormals are flushed. Where they
/// do not, as when a sum cancels or a comparison is close, correct code can differ from the interpreter.
/// Regions are not looked into.
bool is_well_conditioned(const Graph& graph, const Tensors& inputs);

}  // namespace kiln
