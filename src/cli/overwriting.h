// Keeping a command from destroying what it reads.
#pragma once

#include "cli/arguments.h"

namespace kiln::cli {

/// Fails if a file that the command would write is, by whatever name, one of its inputs.
void refuse_overwriting(const Arguments& arguments);

}  // namespace kiln::cli
