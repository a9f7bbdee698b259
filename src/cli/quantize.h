// `kiln quantize`.
#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"

namespace kiln::cli {

/// Writes the recipe, once it has been measured.
Quantization quantize_model(const Arguments& arguments);

}  // namespace kiln::cli
