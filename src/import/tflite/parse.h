#pragma once

#include "import/model_file.h"
#include "import/tflite/model.h"

namespace kiln::tflite {

/// Fails if the file is damaged.
Model parse_model(const ModelFile& file);

}  // namespace kiln::tflite
