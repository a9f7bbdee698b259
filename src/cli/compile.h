// `kiln compile`.
#pragma once

#include "cli/arguments.h"

namespace kiln::cli {

void compile_command(const Arguments& arguments);

/// The same for the words of a command line, within another program: it draws nothing, and leaves signals alone.
void compile_for_library(const std::vector<std::string>& words);

}  // namespace kiln::cli
