// Reads the .pt2 archives of torch.export.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::pytorch {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);

/// Fails, with the lines that convert it, if `file` is TorchScript, a pickle of PyTorch's or safetensors.
void refuse_relative(const ModelFile& file);

}  // namespace kiln::pytorch
