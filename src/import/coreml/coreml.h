// Core ML: a neural network or an ML program, in an .mlmodel or an .mlpackage.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::coreml {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln::coreml
