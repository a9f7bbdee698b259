#include "lower/cpu/schedule.h"

#include "lower/access.h"

namespace kiln::lower {

double Schedule::panel_operand_bytes() const {
  if (!panel) return 0;
  return typical(product(formula.reduced) * formula.space.columns) * size_of(formula.terms[*panel].dtype);
}

std::optional<Schedule> choose_schedule(const Problem& problem) {
  std::optional<Schedule> best;
  for (const auto strategy : {schedule_register_tiles, schedule_row_reduction, schedule_elementwise,
                              schedule_transposition, schedule_scatter, schedule_scan}) {
    std::optional<Schedule> schedule = strategy(problem);
    if (schedule && (!best || schedule->cycles < best->cycles)) best = std::move(schedule);
  }
  return best;
}

}  // namespace kiln::lower
