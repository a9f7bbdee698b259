#include "lower/cpu/fusion.h"

#include <algorithm>
#include <cmath>

#include "lower/access.h"
#include "lower/cpu/feeding.h"
#include "lower/cpu/resampled_rows.h"
#include "lower/cpu/siblings.h"
#include "lower/cpu/tasks.h"

namespace kiln::lower {
namespace {

/// Waking the pool and waiting for it.
constexpr double kLaunchCycles = 1500;
/// For a value that is written out and read back, against one that stays in the first level of the cache.
constexpr double kRoundTripBytesPerCycle = 8;
/// The same through main memory, for a value many times the size of the second level.
constexpr double kFarRoundTripBytesPerCycle = 3;
constexpr double kFarSizes = 8;
/// For the part that arithmetic does not hide, of fetching panels again for each band.
constexpr double kStreamedBytesPerCycle = 40;
/// For weights that nothing has prefetched.
constexpr double kColdBytesPerCycle = 4;
/// A shared kernel is split only by rows, so it needs this many tiles of them to keep threads busy.
constexpr double kLeastBands = 8;
/// Without tiles to upset, a shared kernel is better than its estimate, unless that shows a transposition left to
/// gathers.
constexpr double kRowSlack = 1.25;
/// Bounds the work of trying each further stage.
constexpr std::size_t kMostStages = 16;

struct Group {
  Step step;
  std::vector<Schedule> alone;  // each stage's, were it a kernel by itself
  std::vector<Schedule> together;
  std::set<BufferId> reads;
  std::set<BufferId> writes;
  std::optional<Feeder> feeder;
  std::optional<Stage> feeding_stage;
};

struct Host {
  std::size_t position;
  bool moves_down;
};

bool tiles_columns(const Schedule& schedule) {
  return !schedule.formula.summands.empty() && schedule.formula.space.columns != 1;
}

class Fuser {
 public:
  Fuser(const Plan& plan, const Target& target, bool enabled) : plan_(plan), target_(target), enabled_(enabled) {}

  void add(const Step& step) {
    Group group{step, {}, {}, plan_.reads(step), plan_.writes(step)};
    if (step.kind == Step::Kind::kKernel) {
      if (product(domain_of(step.stages[0])) == 0) return;
      group.together = group.alone = {*choose_schedule({plan_, step.stages[0], target_})};
    }
    const bool may_join = step.kind == Step::Kind::kKernel && enabled_ && !step.overwrites;
    if (!may_join || !join_any(group)) groups.push_back(std::move(group));
    count_writers(step);
  }

  void add(const Step& step, const Stage& writer, const FedReader& fed) {
    std::set<BufferId> reads = plan_.reads(step);
    reads.merge(plan_.reads({.kind = Step::Kind::kKernel, .stages = {writer}}));
    groups.push_back({step, {fed.reader}, {fed.reader}, reads, plan_.writes(step), fed.feeder, writer});
    count_writers(step);
  }

  std::vector<Group> groups;

 private:
  void count_writers(const Step& step) {
    for (const Stage& stage : step.stages) ++writers_[stage.destination.buffer];
  }

  /// The kernels that write what `guest` reads, and could take it. The guest can move up to the last of them. An
  /// earlier one can move down instead, if nothing on the way needs it: so it does not matter when attention's values
  /// come.
  std::vector<Host> find_hosts(const Group& guest) const {
    std::vector<Host> hosts;
    std::set<BufferId> read_since;
    std::set<BufferId> written_since;
    // The writers that are still ahead and could be hosts. Without these, each search would go through the whole model.
    std::map<BufferId, int> ahead;
    for (const BufferId buffer : guest.reads) {
      if (const auto found = writers_.find(buffer); found != writers_.end()) ahead.insert(*found);
    }
    bool is_last = true;
    for (std::size_t i = groups.size(); i-- > 0 && !ahead.empty();) {
      const Group& group = groups[i];
      if (group.step.kind == Step::Kind::kEntry || group.step.overwrites) break;
      // What is updated in place has to be read first.
      if (intersect(group.reads, guest.writes) || (is_last && groups.size() - i > kMostKernelsPassed)) break;
      if (intersect(group.writes, guest.reads)) {
        const bool may_move = !intersect(group.writes, read_since) && !intersect(group.reads, written_since);
        if (group.step.kind == Step::Kind::kKernel && (is_last || may_move)) hosts.push_back({i, !is_last});
        is_last = false;
      }
      read_since.insert(group.reads.begin(), group.reads.end());
      written_since.insert(group.writes.begin(), group.writes.end());
      for (const Stage& stage : group.step.stages) --ahead[stage.destination.buffer];
      std::erase_if(ahead,
                    [&](const auto& it) { return it.second <= 0 || (!is_last && read_since.contains(it.first)); });
    }
    return hosts;
  }

  /// Tries first the host that has most to hand over.
  bool join_any(const Group& guest) {
    std::vector<Host> hosts = find_hosts(guest);
    std::ranges::sort(hosts, std::greater(), [&](const Host& host) {
      return std::pair(handover_cycles(groups[host.position], guest), host.position);
    });
    for (const auto& [position, moves_down] : hosts) {
      if (!join(groups[position], guest)) continue;
      if (moves_down) std::rotate(groups.begin() + position, groups.begin() + position + 1, groups.end());
      return true;
    }
    return false;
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
    std::optional<Space> shared = shared_space(joined.alone);
    if (!shared && host.alone.size() == 1) {
      shared = share_resampled_rows(host.step.stages[0], joined.step.stages.back(), guest.alone[0].formula);
    }
    if (!shared || !has_bands(joined.alone, *shared)) return false;

    const Space& before = host.together[0].formula.space;
    const bool same_rows = before.groups == shared->groups && before.rows == shared->rows;
    if (host.feeder && (!same_rows || panel_operand_bytes(joined.alone) > target_.level2_bytes / 4.0)) return false;
    if (!same_rows || (host.alone.size() == 1 && !host.feeder)) joined.together.clear();
    while (joined.together.size() < joined.alone.size()) {
      if (!schedule_next(joined, *shared)) return false;
    }
    const double apart = cycles(host) + cycles(guest) + handover_cycles(host, guest);
    if (cycles(joined) > (std::ranges::any_of(joined.alone, tiles_columns) ? 1 : kRowSlack) * apart) return false;
    joined.reads.insert(guest.reads.begin(), guest.reads.end());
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
    space = {space.groups, space.rows, *columns};
    std::optional<Schedule> schedule = choose_schedule({plan_, stage, target_, space});
    if (!schedule) return false;
    group.together.push_back(std::move(*schedule));
    std::vector<const Formula*> formulas;
    for (const Schedule& each : group.together) formulas.push_back(&each.formula);
    return follows_by_rows(group.step.stages, formulas);
  }

  /// Scores of every row against every other grow with the square of a length, so they are never worth storing.
  static bool has_bands(const std::vector<Schedule>& schedules, const Space& space) {
    return std::ranges::all_of(schedules, [&](const Schedule& schedule) {
      const bool square = !(schedule.formula.space.columns * product(schedule.formula.reduced)).is_constant();
      const double bands = modest(space.groups) * std::ceil((square ? typical : modest)(space.rows) / schedule.height);
      return !tiles_columns(schedule) || bands >= kLeastBands;
    });
  }

  /// What fusion saves: a launch, and the way to memory and back of what the guest reads.
  double handover_cycles(const Group& host, const Group& guest) const {
    double total = kLaunchCycles;
    for (const Stage& stage : host.step.stages) {
      if (!guest.step.stages[0].reads.contains(stage.root)) continue;
      const Dim bytes = product(stage.root.shape()) * size_of(stage.root.dtype());
      const bool far = modest(bytes) > kFarSizes * target_.level2_bytes;
      total += typical(bytes) / (far ? kFarRoundTripBytesPerCycle : kRoundTripBytesPerCycle);
    }
    return total;
  }

  double cycles(const Group& group) const {
    double total = 0;
    for (const Schedule& schedule : group.together) total += schedule.cycles;
    if (group.together.size() == 1) return total;

    // Every band of rows goes through all the kernel's panels.
    const double panels = panel_operand_bytes(group.together);
    if (panels <= target_.level2_bytes / 2.0) return total + panels / kColdBytesPerCycle;
    const Dim bands = count_tasks(group.together[0].formula.space, choose_tiling(group.together, target_));
    return total + panels / kColdBytesPerCycle + typical(bands) * panels / kStreamedBytesPerCycle;
  }

  const Plan& plan_;
  const Target& target_;
  const bool enabled_;
  std::map<BufferId, int> writers_;  // how many stages so far
};

}  // namespace

std::vector<std::vector<Part>> fuse_stages(Plan& plan, const Target& target, bool enabled) {
  const Feeding feeding = enabled ? find_feeders(plan, target) : Feeding();
  Fuser fuser(plan, target, enabled);
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    if (const auto fed = feeding.readers.find(i); fed != feeding.readers.end()) {
      fuser.add(plan.steps[i], plan.steps[fed->second.first].stages[0], fed->second.second);
    } else if (!feeding.absorbed.contains(i)) {
      fuser.add(plan.steps[i]);
    }
  }
  plan.steps.clear();
  std::vector<std::vector<Part>> parts;
  for (Group& group : fuser.groups) {
    if (group.feeding_stage) group.step.stages.insert(group.step.stages.begin(), *group.feeding_stage)->feeds = true;
    plan.steps.push_back(std::move(group.step));
    parts.push_back({{std::move(group.together), std::move(group.feeder)}});
  }
  if (enabled) merge_siblings(plan, parts);
  return parts;
}

}  // namespace kiln::lower
