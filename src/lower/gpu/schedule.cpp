#include "lower/gpu/schedule.h"

namespace kiln::lower::gpu {
namespace {

void emit_elementwise(Frame& frame, const Schedule& schedule, const Share& share) {
  for_each_point(frame, schedule.formula.space, share, [&](const Index& coordinates, const Dim&) {
    Evaluation(frame, schedule.formula, coordinates).finish();
  });
}

}  // namespace

Point point_in(Frame& frame, const Space& space, const Share& share, const Dim& position) {
  const Dim row = share.first_row + (share.rows == 1 ? 0 : floor_div(position, share.columns));
  const Dim column = share.first_column + (share.rows == 1 ? position : mod(position, share.columns));
  const Register is_own = frame.less(position, share.rows * share.columns);
  return {{share.group, frame.within(row, space.rows), frame.within(column, space.columns)},
          frame.both(is_own, frame.both(frame.less(row, space.rows), frame.less(column, space.columns)))};
}

void for_each_point(Frame& frame, const Space& space, const Share& share,
                    const std::function<void(const Index&, const Dim&)>& body) {
  frame.builder.repeat(ceil_div(share.rows * share.columns, kGroupSize), [&](const Dim& round) {
    const Dim position = round * kGroupSize + frame.thread;
    const Point point = point_in(frame, space, share, position);
    frame.builder.branch(point.exists, [&] { body(point.coordinates, position); });
  });
}

Schedule choose_schedule(const Problem& problem) {
  if (std::optional<Schedule> tiles = schedule_tiles(problem)) return std::move(*tiles);
  if (problem.stage.anchor) return schedule_reduction(problem);
  const Space space = problem.space.value_or(Space{1, 1, product(domain_of(problem.stage))});
  return {"elementwise", emit_elementwise, make_formula(problem.plan, problem.stage, space)};
}

}  // namespace kiln::lower::gpu
