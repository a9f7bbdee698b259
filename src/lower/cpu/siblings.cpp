#include "lower/cpu/siblings.h"

#include <algorithm>

namespace kiln::lower {
namespace {

/// All that they write is alive at once.
constexpr std::size_t kMostSiblings = 4;

/// The buffer that the kernel multiplies by weights, if that is all it does.
std::optional<BufferId> multiplied_buffer(const Plan& plan, const Part& part) {
  if (part.feeder || part.schedules.size() != 1 || !part.schedules[0].panel) return std::nullopt;
  const Schedule& schedule = part.schedules[0];
  if (!schedule.formula.terms[*schedule.panel].access->packing) return std::nullopt;
  for (const Term* term : schedule.formula.terms_under(schedule.formula.summands)) {
    if (term->access && plan.buffers[term->access->buffer].kind != Buffer::Kind::kWeight) return term->access->buffer;
  }
  return std::nullopt;
}

/// An earlier sibling that the step at `guest` can move up to.
std::optional<std::size_t> find_sibling(const Plan& plan, const std::vector<std::vector<Part>>& parts,
                                        std::size_t guest) {
  const std::optional<BufferId> operand = multiplied_buffer(plan, parts[guest][0]);
  if (!operand) return std::nullopt;
  const std::set<BufferId> reads = plan.reads(plan.steps[guest]);
  const std::set<BufferId> writes = plan.writes(plan.steps[guest]);
  for (std::size_t host = guest; host-- > 0 && guest - host <= kMostKernelsPassed;) {
    const Step& step = plan.steps[host];
    if (step.kind == Step::Kind::kEntry || step.overwrites) break;
    if (intersect(plan.writes(step), reads) || intersect(plan.reads(step), writes)) break;
    if (parts[host].size() < kMostSiblings && multiplied_buffer(plan, parts[host][0]) == operand) return host;
  }
  return std::nullopt;
}

}  // namespace

void merge_siblings(Plan& plan, std::vector<std::vector<Part>>& parts) {
  // Those that stay close up as the others leave.
  std::size_t kept = 0;
  for (std::size_t next = 0; next < plan.steps.size(); ++next) {
    std::swap(plan.steps[kept], plan.steps[next]);
    std::swap(parts[kept], parts[next]);
    const std::optional<std::size_t> host =
        plan.steps[kept].overwrites ? std::nullopt : find_sibling(plan, parts, kept);
    if (host) {
      plan.steps[*host].stages.push_back(plan.steps[kept].stages[0]);
      parts[*host].push_back(std::move(parts[kept][0]));
    } else {
      ++kept;
    }
  }
  plan.steps.resize(kept);
  parts.resize(kept);
}

}  // namespace kiln::lower
