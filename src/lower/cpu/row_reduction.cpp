// Reductions along memory: vectors run along the reduced axis, and their lanes are combined at the end of each row.
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"

namespace kiln::lower {
namespace {

/// Enough to hide the latency of the combining operation.
constexpr int kAccumulators = 4;
/// For the tree of shuffles over the lanes.
constexpr double kCombineCycles = 12;
/// Weights are read from memory as one stream, which is slower than the several of a register tile.
constexpr double kOneStreamBytesPerCycle = 6;

class RowEmitter {
 public:
  RowEmitter(Frame& frame, const Schedule& schedule)
      : builder_(frame.builder),
        schedule_(schedule),
        formula_(schedule.formula),
        inner_(schedule.loops.back()),
        summands_(frame, formula_, inner_.variable, schedule.lanes),
        epilogue_(frame, formula_, 0, 1) {}

  void emit(const Index& row) {
    std::vector<loop::Cell> cells;
    const std::int64_t vectors = (range_of(inner_.extent).upper - 1) / schedule_.lanes + 1;
    while (cells.size() < std::clamp<std::int64_t>(vectors, 1, kAccumulators)) {
      cells.push_back(builder_.cell(summands_.identity()));
    }
    const auto outer = std::span(schedule_.loops).first(schedule_.loops.size() - 1);
    for_each_step(builder_, outer, row, [&](const Index& step) {
      for_each_panel(builder_, {0, inner_.extent}, inner_.extent, schedule_.lanes, cells.size(),
                     [&](const Panel& panel) { accumulate(cells, step, panel); });
    });

    std::vector<loop::Register> parts;
    for (const loop::Cell& cell : cells) parts.push_back(builder_.read(cell));
    for (std::size_t i = 0; i + 1 < parts.size(); i += 2) {
      parts.push_back(builder_.apply(*formula_.combiner, {parts[i], parts[i + 1]}));
    }
    epilogue_.forget();
    epilogue_.write({.coordinates = row, .accumulator = builder_.reduce_lanes(*formula_.combiner, parts.back())});
  }

 private:
  void accumulate(const std::vector<loop::Cell>& cells, const Index& step, const Panel& panel) {
    summands_.forget();
    for (int j = 0; j < panel.vectors; ++j) {
      const Point point{with(step, inner_.variable, panel.range.first + j * schedule_.lanes), panel.mask(j)};
      const loop::Register before = builder_.read(cells[j]);
      const loop::Register after = summands_.accumulate(before, point);
      builder_.write(cells[j], point.mask ? builder_.apply(Function::kSelect, {point.mask, after, before}) : after);
    }
  }

  loop::Builder& builder_;
  const Schedule& schedule_;
  const Formula& formula_;
  const Loop& inner_;
  Evaluator summands_;
  Evaluator epilogue_;
};

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  RowEmitter emitter(frame, schedule);
  frame.builder.repeat(share.rows.count, [&](const Dim& i) {
    Index row(schedule.formula.variable_count);
    row[Space::kGroup] = share.group;
    row[Space::kRow] = share.rows.first + i;
    emitter.emit(row);
  });
}

const Access* first_load(const Formula& formula) {
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (term->access) return &*term->access;
  }
  return nullptr;
}

}  // namespace

std::optional<Schedule> schedule_row_reduction(const Problem& problem) {
  if (!problem.stage.anchor || (problem.space && problem.space->columns != 1)) return std::nullopt;
  const Space space = problem.space.value_or(Space{1, product(domain_of(problem.stage)), 1});
  Schedule schedule{"row reduction", emit, make_formula(problem.plan, problem.stage, space)};
  const Formula& formula = schedule.formula;
  if (!formula.segment.empty()) return std::nullopt;
  schedule.loops = merge_loops(formula, order_reduced_axes(formula, first_load(formula)));
  if (schedule.loops.empty()) return std::nullopt;

  const Loop& inner = schedule.loops.back();
  const int lanes = schedule.lanes = lanes_for(formula, inner.extent, problem.target);
  const double steps = formula.steps() / typical(inner.extent) * std::ceil(typical(inner.extent) / lanes);
  const double step =
      term_cycles(formula, formula.summands, inner.variable, lanes) + kAccumulatorLatency / kAccumulators;
  schedule.tile_cycles = steps * step + kSetupCycles + kCombineCycles + result_cycles(formula, 0, 1);
  schedule.cycles = schedule.tile_cycles * typical(space.groups * space.rows);
  for (const Term* term : formula.terms_under(formula.summands)) {
    if (!term->access || problem.plan.buffers[term->access->buffer].kind != Buffer::Kind::kWeight) continue;
    const double bytes = typical(product(term->access->value.shape())) * size_of(term->dtype);
    if (bytes > problem.target.level2_bytes)
      schedule.cycles = std::max(schedule.cycles, bytes / kOneStreamBytesPerCycle);
  }
  return schedule;
}

}  // namespace kiln::lower
