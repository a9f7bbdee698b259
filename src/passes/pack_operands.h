#pragma once

#include "ir/graph.h"
#include "target/target.h"

namespace kiln::passes {

/// Gives a large contraction of two computed operands the layouts that one with a weight has. The operand along the
/// columns is marked as `packed`, and the other gets its summed axes last. It follows `orient_contractions`.
Graph pack_operands(const Graph& graph, const Target& target);

}  // namespace kiln::passes
