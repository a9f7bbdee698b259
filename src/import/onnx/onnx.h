// The ONNX importer.
#pragma once

#include <cstddef>
#include <span>

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::onnx {

/// Whether `bytes` begin as a model does. It may still be damaged further on.
bool is_model(std::span<const std::byte> bytes);

/// Neither reads nor copies the weights. If nodes are unsupported, one error lists them.
Graph read(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln::onnx
