// Leaves only what a routine does, so that routines that do the same have the same text.
#pragma once

#include "loop/program.h"

namespace kiln::loop {

/// Drops the instructions that have no effect and no user, and numbers the registers in the order of definition.
Routine prune(Routine routine);

}  // namespace kiln::loop
