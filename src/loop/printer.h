// The loop IR as text.
#pragma once

#include <string>

#include "loop/program.h"

namespace kiln::loop {

/// Routines have the same text only if they do the same.
std::string to_string(const Routine& routine);
/// The kernels, named kernel0, kernel1 and so on, and then the entry.
std::string to_string(const Program& program);

}  // namespace kiln::loop
