// Darknet: a .cfg, with its .weights.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::darknet {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);
void refuse_weights(const ModelFile& file);

}  // namespace kiln::darknet
