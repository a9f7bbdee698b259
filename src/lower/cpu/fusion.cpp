#include "lower/cpu/fusion.h"

#include <algorithm>
#include <cmath>

#include "lower/access.h"

namespace kiln::lower {
namespace {

/// Waking the pool and waiting for it.
constexpr double kLaunchCycles = 1500;
/// For a value that is written out and read back, against one that stays in the first level of the cache.
constexpr double kRoundTripBytesPerCycle = 8;
/// For weights that nothing has prefetched.
constexpr double kColdBytesPerCycle = 4;
/// A shared kernel is split only by rows, so it needs this many tiles of them to keep threads busy.
constexpr double kLeastBands = 8;
/// Bounds the work of trying each further stage.
constexpr std::size_t kMostStages = 16;

struct Group {
  Step step;
  std::vector<Schedule> alone;  // each stage's, were it a kernel by itself
  std::vector<Schedule> together;
  std::set<BufferId> writes;
};

bool intersect(const std::set<BufferId>& a, const std::set<BufferId>& b) {
  return std::ranges::any_of(a, [&](BufferId buffer) { return b.contains(buffer); });
}

/// Whether `access` stays within the row of `formula` that makes it, if rows of its value have `columns` elements.
bool is_row_local(const Formula& formula, const Access& access, const Dim& columns) {
  return floor_div(flatten(access.index, access.value.shape()), columns) == formula.space.flat_row();
}

/// Whether the last of `stages` needs, for each row, only that row of those before it.
bool follows_by_rows(const std::vector<Stage>& stages, const std::vector<Schedule>& schedules, std::size_t last) {
  const Formula& reader = schedules[last].formula;
  for (const Term& term : reader.terms) {
    for (std::size_t i = 0; term.access && i < last; ++i) {
      const Formula& writer = schedules[i].formula;
      if (term.access->buffer != writer.written.buffer) continue;
      const bool local = stages[i].defines_root && stages[i].root == term.access->value &&
                         is_row_local(writer, writer.written, writer.space.columns) &&
                         is_row_local(reader, *term.access, writer.space.columns);
      if (!local) return false;
    }
  }
  return true;
}

bool tiles_columns(const Schedule& schedule) {
  return !schedule.formula.summands.empty() && schedule.formula.space.columns != 1;
}

class Fuser {
 public:
  Fuser(const Plan& plan, const Target& target, bool enabled) : plan_(plan), target_(target), enabled_(enabled) {}

  void add(const Step& step) {
    Group group{step, {}, {}, plan_.writes(step)};
    if (step.kind == Step::Kind::kKernel) {
      if (product(domain_of(step.stages[0])) == 0) return;
      group.together = group.alone = {*choose_schedule({plan_, step.stages[0], target_})};
      if (Group* host = find_host(group); host && join(*host, group)) return;
    }
    groups.push_back(std::move(group));
  }

  std::vector<Group> groups;

 private:
  /// The last kernel that writes what `guest` reads, if the guest can move up to it.
  Group* find_host(const Group& guest) {
    if (!enabled_ || guest.step.overwrites) return nullptr;
    const std::set<BufferId> reads = plan_.reads(guest.step);
    for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
      if (group->step.kind == Step::Kind::kEntry || group->step.overwrites) break;
      if (intersect(group->writes, reads)) return group->step.kind == Step::Kind::kKernel ? &*group : nullptr;
    }
    return nullptr;
  }

  /// The rows that the reductions and contractions agree on, in the smallest groups that any of them has.
  static std::optional<Space> shared_space(const std::vector<Schedule>& schedules) {
    std::optional<Space> shared;
    for (const Schedule& schedule : schedules) {
      const Space& space = schedule.formula.space;
      if (schedule.formula.summands.empty()) continue;
      if (shared && shared->groups * shared->rows != space.groups * space.rows) return std::nullopt;
      if (!shared || typical(space.groups) > typical(shared->groups)) shared = space;
    }
    return shared;
  }

  bool join(Group& host, const Group& guest) {
    if (host.alone.size() >= kMostStages) return false;
    Group joined = host;
    joined.step.stages.push_back(guest.step.stages[0]);
    joined.alone.push_back(guest.alone[0]);
    const std::optional<Space> shared = shared_space(joined.alone);
    if (!shared || !has_room(joined.alone, *shared)) return false;

    const Space& before = host.together[0].formula.space;
    const bool same_rows = host.alone.size() > 1 && before.groups == shared->groups && before.rows == shared->rows;
    if (!same_rows) joined.together.clear();
    while (joined.together.size() < joined.alone.size()) {
      if (!schedule_next(joined, *shared)) return false;
    }
    if (std::ranges::any_of(joined.alone, tiles_columns) && cycles(joined) > cycles(host) + cycles(guest)) return false;
    joined.writes.insert(guest.writes.begin(), guest.writes.end());
    host = std::move(joined);
    return true;
  }

  /// Schedules the next stage of `group` over the groups and rows of `space`, if it can be.
  bool schedule_next(Group& group, Space space) const {
    const std::size_t next = group.together.size();
    const Stage& stage = group.step.stages[next];
    const std::optional<Dim> columns = exact_div(product(domain_of(stage)), space.groups * space.rows);
    if (!columns) return false;
    space.columns = *columns;
    std::optional<Schedule> schedule = choose_schedule({plan_, stage, target_, space});
    if (!schedule) return false;
    group.together.push_back(std::move(*schedule));
    return follows_by_rows(group.step.stages, group.together, next);
  }

  /// Every band of rows goes through all the kernel's panels, so they must stay in the cache.
  bool has_room(const std::vector<Schedule>& schedules, const Space& space) const {
    double bytes = 0;
    for (const Schedule& schedule : schedules) {
      bytes += schedule.panel_operand_bytes();
      const double bands = modest(space.groups) * std::ceil(modest(space.rows) / schedule.height);
      if (tiles_columns(schedule) && bands < kLeastBands) return false;
    }
    return bytes <= target_.level2_bytes / 2.0;
  }

  /// Each kernel is charged for passing on its last value, so that the others are what fusion saves.
  static double cycles(const Group& group) {
    const Value last = group.step.stages.back().root;
    double total = kLaunchCycles + typical(product(last.shape())) * size_of(last.dtype()) / kRoundTripBytesPerCycle;
    for (const Schedule& schedule : group.together) {
      total += schedule.cycles;
      if (group.together.size() > 1) total += schedule.panel_operand_bytes() / kColdBytesPerCycle;
    }
    return total;
  }

  const Plan& plan_;
  const Target& target_;
  const bool enabled_;
};

}  // namespace

std::vector<std::vector<Schedule>> fuse_stages(Plan& plan, const Target& target, bool enabled) {
  Fuser fuser(plan, target, enabled);
  for (const Step& step : plan.steps) fuser.add(step);
  plan.steps.clear();
  std::vector<std::vector<Schedule>> schedules;
  for (Group& group : fuser.groups) {
    plan.steps.push_back(std::move(group.step));
    schedules.push_back(std::move(group.together));
  }
  return schedules;
}

}  // namespace kiln::lower
