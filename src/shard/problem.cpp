#include "shard/problem.h"

#include <algorithm>
#include <numeric>

namespace kiln::shard {
namespace {

const Cost& entry(const Problem& problem, const Term& term, const Choice& choice) {
  std::size_t position = 0;
  for (const int variable : term.variables) position = position * problem.domains[variable] + choice[variable];
  return term.costs[position];
}

}  // namespace

std::vector<double> Problem::memory(const Choice& choice) const {
  std::vector<double> changes(moments + 1);
  for (const Term& term : terms) {
    const double bytes = entry(*this, term, choice).bytes;
    changes[term.lifetime.first] += bytes;
    changes[term.lifetime.last + 1] -= bytes;
  }
  changes.pop_back();
  std::partial_sum(changes.begin(), changes.end(), changes.begin());
  return changes;
}

Cost Problem::cost(const Choice& choice) const {
  Cost total{.bytes = std::ranges::max(memory(choice))};
  for (const Term& term : terms) total.seconds += entry(*this, term, choice).seconds;
  return total;
}

}  // namespace kiln::shard
