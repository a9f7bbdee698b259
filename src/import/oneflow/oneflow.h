// OneFlow: a model.pb or a model.mlir, in a folder with its variables.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::oneflow {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln::oneflow
