#include "lower/cpu/feeding.h"

#include "lower/arena.h"

namespace kiln::lower {
namespace {

/// The steps that fill a buffer, if one stage and a halo do, and only `reader` reads it.
struct Filling {
  std::size_t writer;
  std::optional<std::size_t> halo;
};

std::optional<Filling> find_filling(const Plan& plan, std::size_t reader, BufferId buffer, const Lifetime& lifetime) {
  if (lifetime.last != reader) return std::nullopt;
  std::optional<std::size_t> writer;
  std::optional<std::size_t> halo;
  for (std::size_t i = lifetime.first; i < reader; ++i) {
    const Step& step = plan.steps[i];
    if (step.kind == Step::Kind::kEntry || step.overwrites || plan.reads(step).contains(buffer)) return std::nullopt;
    if (writer && intersect(plan.writes(step), plan.reads(plan.steps[*writer]))) return std::nullopt;
    if (!plan.writes(step).contains(buffer)) continue;
    std::optional<std::size_t>& role = step.kind == Step::Kind::kHalo ? halo : writer;
    if (role) return std::nullopt;
    role = i;
  }
  if (!writer || intersect(plan.writes(plan.steps[reader]), plan.reads(plan.steps[*writer]))) return std::nullopt;
  return Filling{*writer, halo};
}

}  // namespace

Feeding find_feeders(const Plan& plan, const Target& target) {
  Feeding feeding;
  const std::map<BufferId, Lifetime> lifetimes = lifetimes_of(plan);
  for (std::size_t i = 0; i < plan.steps.size(); ++i) {
    const Step& step = plan.steps[i];
    if (step.kind != Step::Kind::kKernel || !step.stages[0].anchor || product(domain_of(step.stages[0])) == 0) continue;
    for (const BufferId buffer : plan.reads(step)) {
      const Value image = plan.buffers[buffer].value;
      if (plan.buffers[buffer].kind != Buffer::Kind::kTemporary || !image || image.rank() != 4) continue;
      const std::optional<Filling> filling = find_filling(plan, i, buffer, lifetimes.at(buffer));
      if (!filling || feeding.readers.contains(filling->writer)) continue;
      const auto fed = schedule_by_lines(plan, plan.steps[filling->writer].stages[0], step.stages[0], target);
      if (!fed) continue;
      feeding.readers.emplace(i, std::pair(filling->writer, *fed));
      feeding.absorbed.insert({filling->writer, filling->halo.value_or(filling->writer)});
      break;
    }
  }
  return feeding;
}

}  // namespace kiln::lower
