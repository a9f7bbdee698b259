// Reads the inference models of PaddlePaddle: the protobuf program of versions 1 and 2, and the JSON one of version 3.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::paddle {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);
/// Fails if `file` holds a model's weights.
void refuse_weights(const ModelFile& file);

}  // namespace kiln::paddle
