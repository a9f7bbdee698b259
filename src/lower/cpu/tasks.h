// How a kernel's work is cut into tasks. That does not depend on the number of threads, and no two tasks share a sum.
// So neither does a result.
#pragma once

#include "lower/cpu/schedule.h"

namespace kiln::lower {

/// A task takes a band of rows of one group, and a span of columns. The bands of a block go through one span after
/// another; so a block of one band keeps its rows in the cache, and a large one its panel.
struct Tiling {
  Dim band;
  std::optional<std::int64_t> span;  // all columns, if absent
  std::int64_t bands_in_block = 1;   // at most
  bool by_layers = false;            // a task takes one layer, and not all
};

/// For stages that share their groups and rows.
Tiling choose_tiling(const std::vector<Schedule>& schedules, const Target& target);
Dim count_tasks(const Space& space, const Tiling& tiling);
Share find_share(Frame& frame, const Space& space, const Tiling& tiling, Dim task);

}  // namespace kiln::lower
