// `kiln inspect`.
#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"
#include "runtime/model.h"

namespace kiln::cli {

/// A source model is compiled for this, but none of its weights is produced.
Inspection inspect(const Arguments& arguments);

/// Of the variant that `model`, which `arguments` gave, runs.
Inspection inspect(const Arguments& arguments, const runtime::Model& model);

}  // namespace kiln::cli
