#include "tune/race.h"
#include "support/median.h"

#include <algorithm>
#include <cmath>

namespace kiln::tune {
namespace {

using Times = std::vector<double>;

/// By how many standard deviations the count of heats won must pass that of tossed coins.
constexpr double kDeviations = 2;

Times times_of(const std::vector<Run>& runs, const std::function<double(const Run&)>& part) {
  Times times(runs.size());
  std::ranges::transform(runs, times.begin(), part);
  return times;
}

Comparison compare(const Times& held, const Times& challenged) {
  Times ratios;
  for (std::size_t heat = 0; heat < held.size(); ++heat)
    ratios.push_back(held[heat] > 0 ? challenged[heat] / held[heat] : 1);
  const double heats = ratios.size();
  const double won = std::ranges::count_if(ratios, [](double ratio) { return ratio < 1; });
  return {median(held), median(held) * median(ratios), won >= (heats + kDeviations * std::sqrt(heats)) / 2};
}

/// Adds what else the kernels for `sources` compute, and tells whether there was any.
bool widen(Sources& sources, const Build& build) {
  const std::size_t before = sources.size();
  for (const std::size_t kernel : kernels_for(build, sources))
    sources.insert(build.kernels[kernel].begin(), build.kernels[kernel].end());
  return sources.size() > before;
}

}  // namespace

Kernels kernels_for(const Build& build, const Sources& sources) {
  Kernels kernels;
  for (std::size_t kernel = 0; kernel < build.kernels.size(); ++kernel) {
    if (std::ranges::any_of(build.kernels[kernel], [&](const std::string& node) { return sources.contains(node); }))
      kernels.insert(kernel);
  }
  return kernels;
}

Race::Race(const Build& holder, const Build& challenger, int heats, const std::function<void()>& check)
    : holder_(holder), challenger_(challenger) {
  holder.run();  // so that the challenger's first run follows the holder's, as the others do
  for (int heat = 0; heat < heats; ++heat) {
    check();
    challenged_.push_back(challenger.run());
    held_.push_back(holder.run());
  }
}

Comparison Race::whole() const { return compare(times_of(held_, &Run::whole), times_of(challenged_, &Run::whole)); }

Comparison Race::around(const Sources& sources) const {
  Sources region = sources;
  while (widen(region, holder_) || widen(region, challenger_)) {
  }
  const auto times = [&](const Build& build, const std::vector<Run>& runs) {
    return times_of(runs, [kernels = kernels_for(build, region)](const Run& run) { return seconds_in(run, kernels); });
  };
  return compare(times(holder_, held_), times(challenger_, challenged_));
}

Run typical_run(const Build& build, int calls, const std::function<void()>& check) {
  std::vector<Run> runs;
  for (int call = 0; call < calls; ++call) {
    check();
    runs.push_back(build.run());
  }
  Run typical{median(times_of(runs, &Run::whole))};
  for (std::size_t kernel = 0; kernel < build.kernels.size(); ++kernel)
    typical.kernels.push_back(median(times_of(runs, [&](const Run& run) { return run.kernels[kernel]; })));
  return typical;
}

double seconds_in(const Run& run, const Kernels& kernels) {
  double seconds = 0;
  for (const std::size_t kernel : kernels) seconds += run.kernels[kernel];
  return seconds;
}

}  // namespace kiln::tune
