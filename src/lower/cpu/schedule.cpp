#include "lower/cpu/schedule.h"

#include <algorithm>

#include "lower/access.h"
#include "ops/separable.h"
#include "support/text.h"

namespace kiln::lower {

namespace {

/// A strategy whose estimate is this many times the best is not worth a measurement.
constexpr double kHopeless = 3;

}  // namespace

double Schedule::panel_operand_bytes() const {
  if (!panel) return 0;
  return typical(product(formula.reduced) * formula.space.row_size()) / panel_repeats *
         size_of(formula.terms[*panel].dtype);
}

double panel_operand_bytes(const std::vector<Schedule>& schedules) {
  double bytes = 0;
  for (const Schedule& schedule : schedules) bytes += schedule.panel_operand_bytes();
  return bytes;
}

std::optional<Schedule> choose_schedule(const Problem& problem) {
  if (problem.stage.anchor && ops::is_separable(problem.stage.anchor.node())) return schedule_separable(problem);
  std::vector<Schedule> offers;
  for (const auto strategy : {schedule_register_tiles, schedule_row_reduction, schedule_elementwise,
                              schedule_transposition, schedule_scatter, schedule_scan}) {
    std::optional<Schedule> offer = strategy(problem);
    if (offer) offers.insert(std::ranges::upper_bound(offers, offer->cycles, {}, &Schedule::cycles), std::move(*offer));
  }
  if (offers.empty()) return std::nullopt;
  std::erase_if(offers, [least = offers[0].cycles](const Schedule& offer) { return offer.cycles > kHopeless * least; });
  std::vector<std::string> names;
  for (const Schedule& offer : offers) names.emplace_back(offer.strategy);
  const std::size_t chosen = decide(problem.target, "strategy", offers[0], names);
  if (chosen > 0) offers[chosen].decisions.push_back(offers[0].decisions.back());
  return std::move(offers[chosen]);
}

std::size_t decide(const Target& target, std::string_view what, Schedule& schedule, std::vector<std::string> options) {
  if (!target.advisor || options.size() < 2) return 0;
  const Formula& formula = schedule.formula;
  const auto& [groups, rows, columns, layers] = formula.space;
  std::string key =
      cat(what, " of ", known_sizes({groups, rows, layers, columns}), " over ", known_sizes(formula.reduced), ":");
  for (const Term& term : formula.terms) {
    if (term.access) key += cat(" ", term.dtype, known_sizes(term.access->value.shape()));
    if (term.kind == Term::Kind::kApply) key += cat(" ", info(term.function).name);
  }
  schedule.decisions.push_back({key, std::move(options), formula.origins, true});
  return target.advisor(schedule.decisions.back());
}

void confirm_decisions(const Target& target, const Schedule& schedule) {
  for (Decision decision : schedule.decisions) {
    decision.provisional = false;
    target.advisor(decision);
  }
}

}  // namespace kiln::lower
