// Running totals. The scanned axis is the rows, which are done in order; vectors run along the axes after it.
#include <cmath>

#include "lower/cpu/costs.h"
#include "lower/cpu/evaluator.h"
#include "lower/cpu/schedule.h"
#include "ops/reductions.h"

namespace kiln::lower {
namespace {

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  loop::Builder& builder = frame.builder;
  const Formula& formula = schedule.formula;
  const DType dtype = formula.terms[formula.result].dtype;
  const auto cast = [&](loop::Register x, DType to) { return builder.apply(Function::kCast, {x}, to); };
  Evaluator evaluator(frame, formula, formula.space.column(), schedule.lanes);

  for_each_panel(builder, share.columns, formula.space.columns, schedule.lanes, 1, [&](const Panel& panel) {
    const loop::Register identity = builder.constant(ops::identity_of(*formula.combiner, compute_type(dtype)));
    const loop::Cell total = builder.cell(builder.splat(identity, schedule.lanes));
    builder.repeat(share.rows.count, [&](const Dim& row) {
      Point point{{share.group, row, panel.range.first}, panel.last_mask};
      point.coordinates.resize(formula.variable_count);
      evaluator.forget();
      const loop::Register element = cast(evaluator.evaluate({formula.result}, point)[0], compute_type(dtype));
      builder.write(total, builder.apply(*formula.combiner, {builder.read(total), element}));
      evaluator.write(cast(builder.read(total), dtype), point);
    });
  });
}

}  // namespace

std::optional<Schedule> schedule_scan(const Problem& problem) {
  const Node* scan = problem.stage.scan;
  if (!scan || problem.space) return std::nullopt;
  const Shape& shape = domain_of(problem.stage);
  const auto axis = shape.begin() + scan->attributes.integer("axis");
  const Space space{product({shape.begin(), axis}), *axis, product({axis + 1, shape.end()})};

  Schedule schedule{.strategy = "scan", .emit = emit, .formula = make_formula(problem.plan, problem.stage, space)};
  schedule.serial = true;
  schedule.lanes = lanes_for(schedule.formula, space.columns, problem.target);
  schedule.tile_cycles = kAccumulatorLatency + result_cycles(schedule.formula, space.column(), schedule.lanes);
  schedule.cycles =
      schedule.tile_cycles * typical(space.groups * space.rows) * std::ceil(typical(space.columns) / schedule.lanes);
  return schedule;
}

}  // namespace kiln::lower
