#include "lower/cpu/costs.h"

#include <algorithm>
#include <bit>

#include "lower/access.h"

namespace kiln::lower {
namespace {

constexpr double kGatherCyclesPerLane = 2;
/// For an offset that takes a division to find.
constexpr double kDivisionCycles = 2;

}  // namespace

int lanes_for(const Formula& formula, const Dim& extent, const Target& target) {
  // Narrower types mostly widen to 32 bits on the way, and wider ones, unless they are the result, are mostly indices.
  const int main = formula.summands.empty() ? formula.result : formula.summands[0];
  const std::uint64_t lanes = target.vector_bytes / std::max<std::int64_t>(size_of(formula.terms[main].dtype), 4);
  return std::bit_ceil(std::min<std::uint64_t>(lanes, std::max<std::int64_t>(range_of(extent).upper, 1)));
}

double access_cycles(const Access& access, const Dim& along, int lanes) {
  if (access.packing) return 1 / kOperationsPerCycle;
  if (stride_along(access.offset, along, lanes) == Stride::kIrregular) return lanes * kGatherCyclesPerLane;
  return 1 / kOperationsPerCycle + (slope(access.offset, along) ? 0 : kDivisionCycles);
}

double term_cycles(const Formula& formula, const std::vector<int>& roots, const Dim& along, int lanes) {
  double cycles = 0;
  for (const Term* term : formula.terms_under(roots)) {
    if (term->access) cycles += access_cycles(*term->access, along, lanes);
    if (term->kind == Term::Kind::kApply) cycles += info(term->function).cost / kOperationsPerCycle;
  }
  return cycles;
}

double result_cycles(const Formula& formula, const Dim& along, int lanes) {
  return term_cycles(formula, {formula.result}, along, lanes) + access_cycles(formula.written, along, lanes);
}

}  // namespace kiln::lower
