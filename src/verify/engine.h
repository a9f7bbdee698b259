// Compiled code, called as the interpreter is.
#pragma once

#include <functional>
#include <vector>

#include "artifact/reader.h"
#include "driver/driver.h"

namespace kiln::verification {

using Tensors = std::vector<Tensor>;

/// From inputs to outputs, each in the model's order.
using Engine = std::function<Tensors(const Tensors& inputs)>;

/// It runs on copies of the inputs, since a model may overwrite them. `threads` is as for a `runtime::Context`.
Engine load_engine(artifact::Artifact artifact, int threads);
Engine compile_engine(const Graph& graph, const CompileOptions& options, int threads);

}  // namespace kiln::verification
