#include "tune/search.h"

#include <algorithm>
#include <map>
#include <span>
#include <utility>

#include "support/error.h"
#include "tune/race.h"

namespace kiln::tune {
namespace {

/// Two builds of the same code differ by up to a few percent in a kernel, from where their memory lies.
constexpr double kKernelMargin = 0.03;
constexpr double kModelMargin = 0.005;
/// A decision about less of the model's time than this cannot matter.
constexpr double kLeastShare = 0.002;

/// A race takes about this long, if that gives it a count of heats within the limits.
constexpr double kRaceSeconds = 0.4;
constexpr int kLeastHeats = 7;
constexpr int kMostHeats = 101;
/// The last race looks for a smaller difference. It is sure of the time of so many others, and takes more if it can
/// and nobody has asked to stop.
constexpr int kFinalRaceLength = 4;
constexpr int kLongestFinalRace = 12;
/// For weighing the decisions of a build.
constexpr int kWeighingCalls = 3;
/// On the time that is kept back for confirming.
constexpr double kReserveFactor = 1.25;

/// Unwinds a build or a race for which there is no time.
struct Stopped {};

class Search {
 public:
  Search(const Builder& builder, const Choices& start, const Budget& budget)
      : builder_(builder), start_(start), budget_(budget) {}

  Findings run() && {
    try {
      begin();
      while (!findings_.complete) {
        const std::vector<Trial> trials = plan();
        findings_.complete = trials.empty();
        if (!trials.empty()) attempt(trials);
      }
    } catch (const Stopped&) {
      if (!findings_.default_seconds) return findings_;
    }
    confirm();
    return findings_;
  }

 private:
  struct Contender {
    Build build;
    Run typical;
  };

  void begin() {
    const auto check = stop_at(0);
    best_ = weighed(build({}, check), check);
    const double by_default = best_.typical.whole;
    rivals_ = {best_.build};
    const auto is_overruled = [&](const Decision& decision) { return choose(start_, decision) != 0; };
    if (std::ranges::any_of(best_.build.decisions, is_overruled)) {
      best_ = weighed(build(start_, check), check);
      if (!best_.build.right) fail("the existing tuning records change this model's outputs; name another file");
      rivals_.push_back(best_.build);
    }
    findings_.default_seconds = by_default;
    findings_.tuned_seconds = best_.typical.whole;
  }

  /// The next option of each decision, as far as they share no kernel. Where they do, the heavier goes first, and
  /// equals take turns.
  std::vector<Trial> plan() {
    const Choices choices = with_gains(start_, findings_.gains);
    std::multimap<double, std::pair<Trial, Kernels>, std::greater<>> offers;
    for (const Decision& decision : best_.build.decisions) {
      const std::string& current = decision.options[choose(choices, decision)];
      std::set<std::string>& seen = seen_[decision.key];
      seen.insert(current);
      const auto next = std::ranges::find_if(decision.options, [&](const auto& it) { return !seen.contains(it); });
      const Kernels kernels = kernels_for(best_.build, decision.sources);
      const double seconds = seconds_in(best_.typical, kernels);
      if (next == decision.options.end() || seconds <= kLeastShare * best_.typical.whole) continue;
      offers.insert({seconds / seen.size(), {{decision.key, *next, current, decision.sources}, kernels}});
    }
    std::vector<Trial> trials;
    Kernels taken;
    for (const auto& [priority, offer] : offers) {
      const auto& [trial, kernels] = offer;
      if (std::ranges::any_of(kernels, [&](std::size_t kernel) { return taken.contains(kernel); })) continue;
      taken.insert(kernels.begin(), kernels.end());
      seen_[trial.key].insert(trial.option);
      trials.push_back(trial);
    }
    return trials;
  }

  void attempt(std::span<const Trial> trials) {
    if (const double missing = reserve() + build_seconds_ + 2 * race_seconds() - budget_.remaining(); missing > 0) {
      if (findings_.tried == 0) findings_.missing_seconds = missing;
      throw Stopped();
    }
    if (const std::optional<std::vector<Gain>> gains = winners(trials)) {
      findings_.tried += std::ssize(trials);
      if (!gains->empty()) adopt(*gains);
    } else if (trials.size() == 1) {
      findings_.wrong.push_back(trials[0]);
    } else {
      attempt(trials.first(trials.size() / 2));
      attempt(trials.subspan(trials.size() / 2));
    }
  }

  /// Nothing if the trials change the outputs. Among so many, some win a race by luck, so each has to win two.
  std::optional<std::vector<Gain>> winners(std::span<const Trial> trials) {
    const auto check = stop_at(reserve());
    Choices choices = with_gains(start_, findings_.gains);
    for (const Trial& trial : trials) choices[trial.key] = trial.option;
    const Build candidate = build(choices, check);
    if (!candidate.right) return std::nullopt;

    std::vector<Gain> gains;
    const Race first(best_.build, candidate, heats(), check);
    std::optional<Race> second;
    for (const Trial& trial : trials) {
      if (!first.around(trial.sources).wins_by(kKernelMargin)) continue;
      if (!second) second.emplace(best_.build, candidate, heats(), check);
      const Comparison again = second->around(trial.sources);
      if (again.wins_by(kKernelMargin)) gains.push_back({trial, again.before_seconds, again.after_seconds});
    }
    return gains;
  }

  /// A request to stop waits for this, since the time for it has been kept back.
  void adopt(const std::vector<Gain>& gains) {
    const auto check = [&] {
      budget_.should_stop(findings_);
      if (budget_.remaining() < 0) throw Stopped();
    };
    Build better = build(with_gains(with_gains(start_, findings_.gains), gains), check);
    if (!better.right) {
      for (const Gain& gain : gains) findings_.wrong.push_back(gain.trial);
      return;
    }
    best_ = weighed(std::move(better), check);
    findings_.gains.insert(findings_.gains.end(), gains.begin(), gains.end());
  }

  /// Kernels that are faster one by one may have left more for others to do. So the gains stand only if the whole model
  /// beats both the default and the start.
  void confirm() {
    const auto race = [&](const Build& holder, const Build& challenger) {
      const int length = budget_.should_stop(findings_) ? kFinalRaceLength : kLongestFinalRace;
      const int affordable =
          std::min<double>(budget_.remaining() / (kReserveFactor * rivals_.size() * heat_seconds()), length * heats());
      return Race(holder, challenger, std::max(affordable, kLeastHeats), [&] { budget_.should_stop(findings_); })
          .whole();
    };
    const auto report = [&](const Comparison& against_default) {
      findings_.default_seconds = against_default.before_seconds;
      findings_.tuned_seconds = against_default.after_seconds;
    };
    const bool resumed = rivals_.size() > 1;
    if (!findings_.gains.empty()) {
      const Comparison comparison = race(rivals_.front(), best_.build);
      if (comparison.wins_by(kModelMargin) && (!resumed || race(rivals_.back(), best_.build).wins_by(kModelMargin)))
        return report(comparison);
      findings_.unconfirmed = std::exchange(findings_.gains, {});
    }
    if (resumed && !budget_.should_stop(findings_) && budget_.remaining() > race_seconds())
      report(race(rivals_.front(), rivals_.back()));
  }

  Build build(const Choices& choices, const std::function<void()>& check) {
    const double before = budget_.remaining();
    Build result = builder_(choices, check);
    build_seconds_ = before - budget_.remaining();
    return result;
  }

  static Contender weighed(Build build, const std::function<void()>& check) {
    Run typical = typical_run(build, kWeighingCalls, check);
    return {std::move(build), std::move(typical)};
  }

  /// A check that stops the search when it is asked to, or only `seconds` remain.
  std::function<void()> stop_at(double seconds) const {
    return [this, seconds] {
      if (budget_.should_stop(findings_) || budget_.remaining() < seconds) throw Stopped();
    };
  }

  double heat_seconds() const { return *findings_.default_seconds + best_.typical.whole; }
  int heats() const { return std::clamp<double>(kRaceSeconds / heat_seconds(), kLeastHeats, kMostHeats); }
  double race_seconds() const { return heats() * heat_seconds(); }
  /// For adopting a round's winners, and confirming.
  double reserve() const {
    return kReserveFactor * (build_seconds_ + rivals_.size() * kFinalRaceLength * race_seconds());
  }

  const Builder& builder_;
  const Choices& start_;
  const Budget& budget_;
  Findings findings_;
  Contender best_;
  /// The default, and the start if that differs.
  std::vector<Build> rivals_;
  /// By key, the options that have been tried or taken.
  std::map<std::string, std::set<std::string>> seen_;
  /// Of the last build.
  double build_seconds_ = 0;
};

}  // namespace

Findings search(const Builder& builder, const Choices& start, const Budget& budget) {
  return Search(builder, start, budget).run();
}

Choices with_gains(Choices choices, const std::vector<Gain>& gains) {
  for (const Gain& gain : gains) choices[gain.trial.key] = gain.trial.option;
  return choices;
}

}  // namespace kiln::tune
