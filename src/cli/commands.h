// The kiln command.
#pragma once

#include <string>
#include <vector>

namespace kiln::cli {

/// Does what the words after the program's name say, and gives the exit code.
int run_command_line(const std::vector<std::string>& words);

}  // namespace kiln::cli
