// `kiln verify`.
#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"
#include "driver/pipeline.h"

namespace kiln::cli {

/// Compares a model with what is expected of it. A source is compiled through `pipeline`, or else as the arguments say.
Verification verify_model(Arguments arguments, const std::optional<Pipeline>& pipeline = {});

}  // namespace kiln::cli
