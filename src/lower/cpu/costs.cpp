#include "lower/cpu/costs.h"

#include <algorithm>
#include <bit>

#include "lower/access.h"
#include "lower/cpu/runs.h"

namespace kiln::lower {
namespace {

constexpr double kGatherCyclesPerLane = 2;
/// For an offset that takes a division to find.
constexpr double kDivisionCycles = 2;
/// For a load and its shuffles.
constexpr double kRunCycles = 1.5;

double load_cycles(const Term& load, const Dim& along, int lanes, int unrolled) {
  const Access& access = *load.access;
  if (!access.packing && stride_along(access.offset, along, lanes) == Stride::kIrregular) {
    const Dim lane = Dim::variable(-1, lanes);
    const Dim round = Dim::variable(-2, ceil_div(along.atom()->first, lanes * unrolled));
    const Dim offset = substitute(access.offset, along, round * (lanes * unrolled) + lane);
    if (const auto runs = find_runs(offset, lane, lanes, load.dtype)) return runs->size() * kRunCycles;
  }
  return access_cycles(access, along, lanes);
}

}  // namespace

int lanes_for(const Formula& formula, const Dim& extent, const Target& target) {
  // Narrower types mostly widen to 32 bits on the way, and wider ones, unless they are the result, are mostly indices.
  const DType main = formula.summands.empty() ? formula.terms[formula.result].dtype : formula.total_type;
  const std::uint64_t lanes = target.vector_bytes / std::max<std::int64_t>(size_of(main), 4);
  return std::bit_ceil(std::min<std::uint64_t>(lanes, std::max<std::int64_t>(range_of(extent).upper, 1)));
}

double access_cycles(const Access& access, const Dim& along, int lanes) {
  if (access.packing) return 1 / kOperationsPerCycle;
  const Dim offset = access.lane_offset();
  if (stride_along(offset, along, lanes) == Stride::kIrregular) return lanes * kGatherCyclesPerLane;
  return 1 / kOperationsPerCycle + (slope(offset, along) ? 0 : kDivisionCycles);
}

double term_cycles(const Formula& formula, const std::vector<int>& roots, const Dim& along, int lanes, int unrolled) {
  std::vector<bool> by_lane;
  if (std::ranges::count(formula.terms, Term::Kind::kPosition, &Term::kind) > 0) {
    by_lane = formula.varying_terms([&](const Dim& dim) { return stride_along(dim, along, lanes) != Stride::kNone; });
  }
  double cycles = 0;
  for (const Term* term : formula.terms_under(roots)) {
    if (term->access) {
      const bool gathers = formula.uses_position(term->access->offset, by_lane);
      // Register tiles count no runs, so neither may the strategies that they compete with.
      const double load = formula.summands.empty() ? load_cycles(*term, along, lanes, unrolled)
                                                   : access_cycles(*term->access, along, lanes);
      cycles += gathers ? lanes * kGatherCyclesPerLane : load;
    }
    if (term->kind == Term::Kind::kApply) cycles += info(term->function).cost / kOperationsPerCycle;
  }
  return cycles;
}

double result_cycles(const Formula& formula, const Dim& along, int lanes, int unrolled) {
  return term_cycles(formula, {formula.result}, along, lanes, unrolled) + access_cycles(formula.written, along, lanes);
}

}  // namespace kiln::lower
