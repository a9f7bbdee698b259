// The TensorFlow importer: a GraphDef or a SavedModel, binary or as text.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::tensorflow {

bool is_model(std::span<const std::byte> bytes);
Graph read(const ModelFile& file, const ReadOptions& options);
/// Fails, saying what to pass, if the file is part of a checkpoint.
void refuse_relative(const ModelFile& file);

}  // namespace kiln::tensorflow
