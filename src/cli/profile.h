// `kiln profile`.
#pragma once

#include <chrono>

#include "cli/arguments.h"
#include "cli/reports.h"

namespace kiln::cli {

/// Runs the model for `duration`, unless the arguments count the runs.
Profile profile_model(const Arguments& arguments, std::chrono::seconds duration);

}  // namespace kiln::cli
