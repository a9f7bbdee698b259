// A team of threads for each result: reductions, a matrix times a vector, depthwise convolutions and sparse products.
#include <algorithm>
#include <bit>

#include "ir/estimates.h"
#include "lower/cpu/loops.h"
#include "lower/gpu/schedule.h"

namespace kiln::lower::gpu {
namespace {

/// A thread of a team should have this many terms of its own.
constexpr double kLeastSteps = 4;
/// Enough to fill a large GPU.
constexpr double kThreadsWanted = 1 << 17;
/// Neighbouring threads that read neighbouring elements together.
constexpr std::int64_t kWarp = 32;

/// Of two summands, the one that is read from memory the most.
const Access* guide_of(const Formula& formula) {
  const Access* first = main_access(formula, formula.summands.front());
  const Access* last = main_access(formula, formula.summands.back());
  const auto size = [](const Access* access) { return access ? typical(product(access->value.shape())) : 0; };
  return size(first) >= size(last) ? first : last;
}

/// Runs over the entries of one row of a sparse matrix.
void for_each_entry(Frame& frame, const Formula& formula, Index coordinates,
                    const std::function<void(const Index&)>& body) {
  loop::Builder& builder = frame.builder;
  Evaluation ends(frame, formula, coordinates);
  const Dim first = builder.variable(ends.value(formula.segment[0]), formula.reduced[0] + 1);
  const Dim end = builder.variable(ends.value(formula.segment[1]), formula.reduced[0] + 1);
  coordinates.resize(formula.variable_count);
  builder.repeat(end - first, [&](const Dim& entry) {
    const Dim position = frame.within(first + entry, formula.reduced[0]);
    Depth(formula, nullptr).for_each(frame, with(coordinates, formula.reduced_variable(0), position), body);
  });
}

/// Leaves the team's total with its first thread. Partial ones are `stride` apart in `shared`.
void combine_across(Frame& frame, const Schedule& schedule, loop::Cell total, const Dim& member, Register shared) {
  loop::Builder& builder = frame.builder;
  const std::int64_t stride = schedule.is_interleaved ? kGroupSize / schedule.team : 1;
  for (std::int64_t left = schedule.team; left > 1;) {
    const std::int64_t combiners = left > kWarp ? left / 16 : 1;
    builder.store(builder.read(total), {shared, frame.thread});
    builder.barrier();
    builder.branch(frame.less(member, combiners), [&] {
      builder.repeat(left / combiners - 1, [&](const Dim& i) {
        const Register theirs = builder.load(total.type, {shared, frame.thread + (i + 1) * combiners * stride});
        builder.write(total, builder.apply(schedule.formula.combiner.value(), {builder.read(total), theirs}));
      });
    });
    builder.barrier();
    left = combiners;
  }
}

void emit(Frame& frame, const Schedule& schedule, const Share& share) {
  loop::Builder& builder = frame.builder;
  const Formula& formula = schedule.formula;
  const Depth depth(formula, guide_of(formula));
  const std::int64_t teams = kGroupSize / schedule.team;
  const Dim team = schedule.is_interleaved ? mod(frame.thread, teams) : floor_div(frame.thread, schedule.team);
  const Dim member = schedule.is_interleaved ? floor_div(frame.thread, teams) : mod(frame.thread, schedule.team);

  builder.repeat(ceil_div(share.rows * share.columns, teams), [&](const Dim& round) {
    const Point point = point_in(frame, formula.space, share, round * teams + team);
    const loop::Cell total = builder.cell(identity(frame, formula.combiner.value(), formula.total_type));
    const auto add = [&](const Index& at) {
      builder.write(total, Evaluation(frame, formula, at).added_to(builder.read(total)));
    };
    builder.branch(point.exists, [&] {
      if (!formula.segment.empty()) return for_each_entry(frame, formula, point.coordinates, add);
      if (schedule.team == 1) return depth.for_each(frame, point.coordinates, add);
      builder.repeat(ceil_div(depth.extent() - member, schedule.team), [&](const Dim& step) {
        add(depth.at(point.coordinates, frame.within(step * schedule.team + member, depth.extent())));
      });
    });
    combine_across(frame, schedule, total, member, share.shared);
    builder.branch(frame.both(point.exists, frame.less(member, 1)),
                   [&] { Evaluation(frame, formula, point.coordinates).finish(builder.read(total)); });
  });
}

}  // namespace

Schedule schedule_reduction(const Problem& problem) {
  const Dim results = product(domain_of(problem.stage));
  Schedule schedule{"reduction", emit,
                    make_formula(problem.plan, problem.stage, problem.space.value_or(Space{1, 1, results}))};
  const Formula& formula = schedule.formula;
  const Access* guide = guide_of(formula);
  schedule.is_interleaved =
      !is_contiguous(guide, Depth(formula, guide).innermost()) && typical(formula.space.columns) > 1;

  // Where threads read along the sum, a whole warp is worth having however many results there are.
  const double useful = std::max(kThreadsWanted / modest(results), schedule.is_interleaved ? 1.0 : kWarp);
  const double most =
      schedule.is_interleaved ? kGroupSize / std::min<double>(typical(formula.space.columns), kWarp) : kGroupSize;
  const double team = formula.segment.empty() ? std::min({formula.steps() / kLeastSteps, useful, most}) : 1;
  schedule.team = std::bit_floor(static_cast<std::uint64_t>(std::max(team, 1.0)));
  schedule.columns = kGroupSize / schedule.team;
  schedule.shared_bytes = schedule.team > 1 ? kGroupSize * size_of(formula.total_type) : 0;
  return schedule;
}

}  // namespace kiln::lower::gpu
