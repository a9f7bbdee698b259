// Reads the models of Keras 2 and 3.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::keras {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);
/// Fails if `file` is HDF5, which then holds weights alone.
void refuse_weights(const ModelFile& file);

}  // namespace kiln::keras
