// The shape of a register tile.
#pragma once

#include "lower/cpu/schedule.h"

namespace kiln::lower {

/// Sets the height and the vectors that are estimated to be fastest, and the cycles that they take.
void choose_tile(Schedule& schedule, const Target& target);

}  // namespace kiln::lower
