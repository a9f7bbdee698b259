// `kiln tune`.
#pragma once

#include "cli/arguments.h"
#include "cli/reports.h"

namespace kiln::cli {

/// Searches, and adds what it finds to the file of records. Under a `DeferredInterruption`, one signal cuts the search
/// short and a second abandons it.
Tuning tune_model(const Arguments& arguments);

}  // namespace kiln::cli
