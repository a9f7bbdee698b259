// Contractions in the form that vector units want.
#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Vectors run along the last axis of a contraction's result. Where one operand alone has that axis, it becomes that
/// operand's last too, just after the summed ones, and the result's other axes from that operand come first, so that
/// the remaining ones are rows which share it. The transposes that this adds are only views: lowering stores one if
/// that pays. Weights are left as they are, since lowering packs them.
Graph orient_contractions(const Graph& graph);

}  // namespace kiln::passes
