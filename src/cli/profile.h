// `kiln profile`.
#pragma once

#include <chrono>

#include "cli/arguments.h"
#include "cli/numpy_files.h"
#include "cli/reports.h"
#include "runtime/context.h"

namespace kiln::cli {

/// Runs the model for `duration`, unless the arguments count the runs.
Profile profile_model(const Arguments& arguments, runtime::Context& context, NamedArrays given,
                      std::chrono::seconds duration);

}  // namespace kiln::cli
