// The graph IR as text, for dumps and tests:
//
//   graph(%x: float32[batch, 2]) {
//     %0: float32[2, 2] = constant {value = float32[2, 2] [1.0, 2.0, 3.0, 4.0]}
//     %1: float32[batch, 2] = contract(%x, %0) {spec = "mk,kn->mn"} from "layer1/MatMul"
//     return y = %1, next = %1 into %x
//   }
#pragma once

#include <string>

#include "ir/graph.h"

namespace kiln {

/// `parse_graph` reads it back, unless it has a constant too large to print.
std::string to_string(const Graph& graph);

}  // namespace kiln
