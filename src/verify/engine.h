// Compiled code, called as the interpreter is.
#pragma once

#include <functional>
#include <vector>

#include "artifact/reader.h"
#include "driver/driver.h"
#include "runtime/context.h"

namespace kiln::verification {

using Tensors = std::vector<Tensor>;

/// From inputs to outputs, each in the model's order. State is among both.
using Engine = std::function<Tensors(const Tensors& inputs)>;

/// Compiles `graph` into a file that lives in memory.
artifact::Artifact compile_in_memory(const Graph& graph, const CompileOptions& options);

/// Copies, since a model may overwrite its inputs.
Tensors run_on_copies(runtime::Context& context, const Tensors& inputs, runtime::Trace* trace = nullptr);

/// They run on copies too. `threads` is as for a `runtime::Context`.
Engine load_engine(artifact::Artifact artifact, int threads);
Engine compile_engine(const Graph& graph, const CompileOptions& options, int threads);

/// Whether the outputs are right. To refuse the inputs is to be wrong too.
bool gives(const Engine& engine, const Tensors& inputs, const Tensors& expected);

}  // namespace kiln::verification
