// Keeping a command from destroying what it reads.
#pragma once

#include "cli/arguments.h"

namespace kiln::cli {

/// Fails if a file that the command would write is, by whatever name, one of its inputs.
void refuse_overwriting(const Arguments& arguments);
/// The same for one more input, which the command line does not name. `role` says what it is.
void refuse_overwriting(const Arguments& arguments, const std::string& role, const std::string& input);

}  // namespace kiln::cli
