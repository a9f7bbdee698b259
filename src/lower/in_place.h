// Scatters that change their table where it lies.
#pragma once

#include "lower/plan.h"

namespace kiln::lower {

/// Drops the copy of a table that nothing reads afterwards, if the table is a temporary or an aliased input.
void update_in_place(Plan& plan);

}  // namespace kiln::lower
