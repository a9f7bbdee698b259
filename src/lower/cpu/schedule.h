// The ways to compute a stage on a CPU. Strategies look at how a formula walks memory, never at operators' names.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "lower/cpu/frame.h"
#include "lower/cpu/loops.h"
#include "target/target.h"

namespace kiln::lower {

/// The part of a stage that one task does.
struct Share {
  Dim group;
  Range rows;
  Range columns;
  Range layers{0, 1};
  /// Every value that the count of rows can take; empty if that is not known.
  Ints row_counts;
  /// The rows that go through one panel, in this task and its neighbours, before the next panel is begun.
  std::optional<Range> block;
};

/// One implementation of a stage. It works a tile at a time: `height` rows of `vectors` vectors of columns.
struct Schedule {
  std::string_view strategy;
  void (*emit)(Frame& frame, const Schedule& schedule, const Share& share);
  Formula formula;
  /// The reduction, outermost first: its axes, and the loops that they merge into.
  std::vector<int> order;
  std::vector<Loop> loops;

  int lanes = 1;
  int height = 1;
  int vectors = 1;
  int unrolled_steps = 1;
  /// A load that is the same for every row, and so is worth keeping in the cache: the right operand of a matmul.
  std::optional<int> panel;
  /// How many steps in a row use each element of the panel: two, if a byte holds two weights.
  int panel_repeats = 1;
  /// Its rows must be done in order.
  bool serial = false;

  /// Estimated, for one tile and for the whole stage.
  double tile_cycles = 0;
  double cycles = 0;
  /// Those that led to it, if the target has an advisor.
  std::vector<Decision> decisions;

  std::int64_t width() const { return std::int64_t{lanes} * vectors; }
  /// The size, over all layers and columns of one group, of what `panel` loads.
  double panel_operand_bytes() const;
};

double panel_operand_bytes(const std::vector<Schedule>& schedules);

/// What a strategy is asked.
struct Problem {
  const Plan& plan;
  const Stage& stage;
  const Target& target;
  /// Set if the stage shares a kernel, which then decides its groups and rows. All the rest are its columns.
  std::optional<Space> space;
};

/// The cheapest schedule. Only if the problem sets a space may there be none.
std::optional<Schedule> choose_schedule(const Problem& problem);

/// The position of the one to take among `options` for the `what` of `schedule`, which are in the order of their
/// estimates.
std::size_t decide(const Target& target, std::string_view what, Schedule& schedule, std::vector<std::string> options);
/// Tells the target's advisor which of its answers matter, now that `schedule` goes into a kernel.
void confirm_decisions(const Target& target, const Schedule& schedule);

/// The strategies. Each gives its best schedule, if it applies.
std::optional<Schedule> schedule_register_tiles(const Problem& problem);
std::optional<Schedule> schedule_separable(const Problem& problem);
std::optional<Schedule> schedule_row_reduction(const Problem& problem);
std::optional<Schedule> schedule_elementwise(const Problem& problem);
std::optional<Schedule> schedule_transposition(const Problem& problem);
std::optional<Schedule> schedule_scatter(const Problem& problem);
std::optional<Schedule> schedule_scan(const Problem& problem);

}  // namespace kiln::lower
