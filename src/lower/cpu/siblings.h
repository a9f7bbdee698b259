// Matrix products of one operand, such as the queries, keys and values of attention.
#pragma once

#include "lower/cpu/kernel.h"

namespace kiln::lower {

/// Makes one kernel of those that each multiply the same value by weights of their own, so that threads meet once and
/// have more tasks to share. Each keeps its epilogue and its destination, which joining the weights would lose.
/// `parts` has an entry for each step.
void merge_siblings(Plan& plan, std::vector<std::vector<Part>>& parts);

}  // namespace kiln::lower
