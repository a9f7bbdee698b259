#pragma once

#include <set>

#include "lower/plan.h"

namespace kiln::lower {

/// Drops copies. A scatter whose table is dead writes into it. An aliased output is computed in its input's memory, if
/// each element is read before it is written; but not in the `guarded` inputs, which a run that fails must leave whole.
void update_in_place(Plan& plan, const std::set<BufferId>& guarded);

}  // namespace kiln::lower
