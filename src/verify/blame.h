// Finding where compiled code parts from the interpreter.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "driver/pipeline.h"
#include "verify/engine.h"

namespace kiln::verification {

struct Blame {
  /// Of the source model. The graph up to it compiles wrongly, and up to the node before it rightly. It is empty if
  /// the graph does not record where its nodes came from.
  std::string node;
  /// None if every pass keeps the results, so that the fault is in lowering or code generation.
  std::optional<std::string> pass;
};

using Compiler = std::function<Engine(const Graph&, const Pipeline&)>;

/// A node that draws other numbers in each run, if there is one. `blame` would take that for a fault.
const Node* unseeded_node(const Graph& graph);

/// Gives nothing if `graph`, compiled, matches the interpreter on `inputs`. Both searches bisect, so they compile and
/// interpret a number of times that is logarithmic in the graph's size.
std::optional<Blame> blame(const Graph& graph, const Tensors& inputs, const Pipeline& pipeline,
                           const Compiler& compile);

}  // namespace kiln::verification
