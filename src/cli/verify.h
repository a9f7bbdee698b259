// `kiln verify`.
#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"
#include "driver/pipeline.h"

namespace kiln::cli {

/// Compares a model, compiled through `pipeline` if it is a source, with what is expected of it.
Verification verify_model(Arguments arguments, const Pipeline& pipeline);

}  // namespace kiln::cli
