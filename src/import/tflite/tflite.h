// Reads TFLite models.
#pragma once

#include "import/model_file.h"
#include "import/options.h"
#include "ir/graph.h"

namespace kiln::tflite {

bool is_model(std::span<const std::byte> bytes);

Graph read(const ModelFile& file, const ReadOptions& options);

}  // namespace kiln::tflite
