#include "lower/gpu/fusion.h"

#include <algorithm>

#include "ir/estimates.h"

namespace kiln::lower::gpu {
namespace {

/// OpenCL promises a kernel 1024 bytes of arguments, of which a buffer takes 16.
constexpr std::size_t kMostBuffers = 48;
constexpr std::size_t kMostStages = 12;
/// One group goes through a whole row, so longer ones are shared only if there are rows for many groups.
constexpr double kLongRow = 1 << 14;
constexpr double kManyRows = 256;

/// The rows that the anchors agree on.
std::optional<Space> shared_space(const Plan& plan, const std::vector<Stage>& stages, const Gpu& gpu) {
  std::optional<Space> shared;
  for (const Stage& stage : stages) {
    if (stage.scatter || stage.scan || (stage.anchor && stage.anchor->is(Primitive::kSparseProduct)))
      return std::nullopt;
    if (!stage.anchor) continue;
    Space space{1, product(domain_of(stage)), 1};
    if (stage.anchor->is(Primitive::kContract)) {
      // Each band of rows would read all of a matrix that they share.
      const std::optional<Schedule> tiles = schedule_tiles({plan, stage, gpu});
      if (!tiles || tiles->formula.space.groups == 1) return std::nullopt;
      space = tiles->formula.space;
    }
    if (shared && shared->groups * shared->rows != space.groups * space.rows) return std::nullopt;
    if (!shared || shared->groups == 1) shared = space;
  }
  return shared;
}

/// Whether a stage that overwrites what an earlier one reads could do so under another group.
bool would_race(const Plan& plan, const Step& host, const Step& guest) {
  return host.overwrites || guest.overwrites || intersect(plan.reads(host), plan.writes(guest));
}

}  // namespace

std::optional<std::vector<Schedule>> schedule_together(const Plan& plan, const std::vector<Stage>& stages,
                                                       const Gpu& gpu) {
  const std::optional<Space> shared = shared_space(plan, stages, gpu);
  if (!shared) return std::nullopt;
  const Dim rows = shared->groups * shared->rows;
  std::vector<Schedule> schedules;
  std::vector<const Formula*> formulas;
  schedules.reserve(stages.size());
  for (const Stage& stage : stages) {
    const std::optional<Dim> columns = exact_div(product(domain_of(stage)), rows);
    if (!columns) return std::nullopt;
    const Space space{shared->groups, shared->rows, *columns};
    const Formula& formula = schedules.emplace_back(choose_schedule({plan, stage, gpu, space})).formula;
    formulas.push_back(&formula);
    const bool is_long = std::max(typical(*columns), formula.steps()) > kLongRow && modest(rows) < kManyRows;
    if (formula.space != space || is_long || !follows_by_rows(stages, formulas)) return std::nullopt;
  }
  return schedules;
}

void fuse_stages(Plan& plan, const Gpu& gpu, bool enabled) {
  std::vector<Step> steps;
  const auto join = [&](const Step& guest) {
    if (steps.empty() || steps.back().kind != Step::Kind::kKernel || guest.kind != Step::Kind::kKernel) return false;
    Step joined = steps.back();
    if (!intersect(plan.writes(joined), plan.reads(guest)) || would_race(plan, joined, guest)) return false;
    joined.stages.push_back(guest.stages[0]);
    if (joined.stages.size() > kMostStages || plan.touches(joined).size() > kMostBuffers ||
        !schedule_together(plan, joined.stages, gpu))
      return false;
    steps.back() = std::move(joined);
    return true;
  };
  for (const Step& step : plan.steps) {
    const bool is_empty = step.kind == Step::Kind::kKernel && product(domain_of(step.stages[0])) == 0;
    if (!is_empty && !(enabled && join(step))) steps.push_back(step);
  }
  plan.steps = std::move(steps);
}

}  // namespace kiln::lower::gpu
