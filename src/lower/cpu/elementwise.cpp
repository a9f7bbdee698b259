// Stages with no reduction: a loop over rows, and along each a loop over vectors.
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"

namespace kiln::lower {
namespace {

/// A vector that takes fewer cycles than this is unrolled, to spread the cost of the loop.
constexpr double kLightCycles = 4;
constexpr int kUnrolled = 4;

void for_each_row(Frame& frame, const Schedule& schedule, const Share& share,
                  const std::function<void(const Index&)>& body) {
  frame.builder.repeat(share.rows.count, [&](const Dim& i) {
    Index row(schedule.formula.variable_count);
    row[Space::kGroup] = share.group;
    row[Space::kRow] = share.rows.first + i;
    body(row);
  });
}

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  const Space& space = schedule.formula.space;
  Evaluator evaluator(frame, schedule.formula, space.column(), schedule.lanes);
  for_each_row(frame, schedule, share, [&](const Index& row) {
    for_each_panel(
        frame.builder, share.columns, space.columns, schedule.lanes, schedule.vectors, [&](const Panel& panel) {
          evaluator.forget();
          for (int j = 0; j < panel.vectors; ++j) {
            evaluator.write({with(row, space.column(), panel.range.first + j * schedule.lanes), panel.mask(j)});
          }
        });
  });
}

/// Checks every index first, so that a scatter that fails writes nothing.
void emit_scatter(Frame& frame, const Schedule& schedule, const Share& share) {
  Evaluator evaluator(frame, schedule.formula, 0, 1);
  for_each_row(frame, schedule, share,
               [&](const Index& row) { evaluator.evaluate(schedule.formula.positions, {row}); });
  emit(frame, schedule, share);
}

Schedule schedule_over(const Problem& problem, const Space& space) {
  Schedule schedule{"elementwise", emit, make_formula(problem.plan, problem.stage, space)};
  schedule.lanes = lanes_for(schedule.formula, space.columns, problem.target);
  const double vector = result_cycles(schedule.formula, space.column(), schedule.lanes);
  const double vectors = std::ceil(typical(space.columns) / schedule.lanes);
  schedule.vectors = vector < kLightCycles && space.columns.is_constant() ? kUnrolled : 1;
  schedule.tile_cycles = vector * std::min<double>(schedule.vectors, vectors);
  schedule.cycles = typical(space.groups * space.rows) * (vectors * vector + kSetupCycles);
  return schedule;
}

/// The axes from `split` on are the columns.
Space split_at(const Shape& shape, std::size_t split) {
  return {1, product({shape.begin(), shape.begin() + split}), product({shape.begin() + split, shape.end()})};
}

}  // namespace

std::optional<Schedule> schedule_elementwise(const Problem& problem) {
  if (!problem.stage.is_elementwise()) return std::nullopt;
  if (problem.space) return schedule_over(problem, *problem.space);
  const Shape& shape = domain_of(problem.stage);
  Schedule best = schedule_over(problem, split_at(shape, 0));
  for (std::size_t split = 1; split <= shape.size(); ++split) {
    if (shape[split - 1] == 1) continue;
    Schedule schedule = schedule_over(problem, split_at(shape, split));
    if (schedule.cycles < best.cycles) best = std::move(schedule);
  }
  return best;
}

std::optional<Schedule> schedule_scatter(const Problem& problem) {
  if (!problem.stage.scatter || problem.space) return std::nullopt;
  // A row for each index, since two of them may name the same place.
  Schedule schedule =
      schedule_over(problem, split_at(domain_of(problem.stage), problem.stage.scatter->operands[2].rank()));
  schedule.strategy = "scatter";
  schedule.emit = emit_scatter;
  schedule.serial = true;
  return schedule;
}

}  // namespace kiln::lower
