// The search, on a made-up machine with a clock of its own.
#include "tune/search.h"

#include <gmock/gmock.h>

#include <cmath>
#include <random>

#include "support/text.h"

namespace kiln::tune {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

struct Layer {
  std::string key;
  /// With each of its options "0", "1" and so on.
  std::vector<double> milliseconds;
  /// By default, one of its own.
  std::string kernel;
};

struct Machine {
  std::vector<Layer> layers;
  /// The deviation of each time, as a share of it.
  double noise = 0;
  /// How much slower everything gets in each second.
  double drift = 0;
  /// What any choice adds to a run, outside its kernels.
  double hidden_seconds = 0;
  std::function<bool(const Choices&)> is_right = [](const Choices&) { return true; };

  double now = 0;
  std::vector<Choices> built;
  std::mt19937 random{1};

  /// It takes a second.
  Build build(const Choices& choices, const std::function<void()>& check) {
    for (int step = 0; step < 10; ++step, now += 0.1) check();
    built.push_back(choices);
    Build result{.right = is_right(choices)};
    std::map<std::string, double> seconds;
    for (const auto& [key, milliseconds, kernel] : layers) {
      Decision decision{key, {}, {kernel.empty() ? key : kernel}};
      while (decision.options.size() < milliseconds.size()) decision.options.push_back(cat(decision.options.size()));
      seconds[*decision.sources.begin()] += milliseconds[choose(choices, decision)] / 1e3;
      result.decisions.push_back(decision);
    }
    for (const auto& [kernel, time] : seconds) result.kernels.push_back({kernel});
    result.run = [=, this] { return run(seconds, choices.empty() ? 0 : hidden_seconds); };
    return result;
  }

  Run run(const std::map<std::string, double>& seconds, double outside) {
    Run result{outside};
    for (const auto& [kernel, time] : seconds) {
      result.kernels.push_back(time * (1 + drift * now) * std::exp(noise * std::normal_distribution()(random)));
      result.whole += result.kernels.back();
    }
    now += result.whole;
    return result;
  }

  Findings tune(double budget, const Choices& start = {}, double stop_at = HUGE_VAL) {
    return search(std::bind_front(&Machine::build, this), start,
                  {[&] { return budget - now; }, [&](const Findings&) { return now > stop_at; }});
  }
};

Choices choices_of(const Findings& findings) { return with_gains({}, findings.gains); }

TEST(Search, FindsTheBestOptionOfEachDecisionWithABuildForAllOfThem) {
  Machine machine{{{"a", {4, 3, 2}}, {"b", {2, 3, 4}}, {"c", {4, 5, 3}}}};
  const Findings findings = machine.tune(100);
  EXPECT_EQ(choices_of(findings), (Choices{{"a", "2"}, {"c", "2"}}));
  EXPECT_EQ(machine.built[1], (Choices{{"a", "1"}, {"b", "1"}, {"c", "1"}}));
  EXPECT_EQ(findings.tried, 6);
  EXPECT_TRUE(findings.complete);
  EXPECT_NEAR(*findings.default_seconds, 10e-3, 1e-9);
  EXPECT_NEAR(*findings.tuned_seconds, 7e-3, 1e-9);
}

TEST(Search, DecisionsInOneKernelAreTriedApart) {
  Machine machine{{{"a", {4, 2}, "fused"}, {"b", {4, 5}, "fused"}}};
  EXPECT_EQ(choices_of(machine.tune(100)), (Choices{{"a", "1"}}));
}

TEST(Search, TheHeaviestGoesFirstAndTheNegligibleNever) {
  Machine machine{
      {{"light", {1, 0.5}, "fused"}, {"heavy", {1, 0.5}, "fused"}, {"heavy", {9, 8}}, {"tiny", {0.001, 0}}}};
  const Builder sharing = [&](const Choices& choices, const auto& check) {
    Build build = machine.build(choices, check);
    build.decisions[1].sources.insert("heavy");
    build.decisions.erase(build.decisions.begin() + 2);
    return build;
  };
  const Findings findings = search(sharing, {}, {[&] { return 100 - machine.now; }});
  EXPECT_EQ(machine.built[1], (Choices{{"heavy", "1"}}));
  EXPECT_EQ(findings.tried, 2);
}

TEST(Search, AGainWithinTheMarginIsNotTaken) { EXPECT_THAT((Machine{{{"a", {10, 9.8}}}}.tune(100).gains), IsEmpty()); }

TEST(Search, NeitherNoiseNorDriftPicksALoser) {
  for (const double drift : {-0.01, 0.05}) {
    Machine machine{.layers = {{"winner", {5, 3}}}, .noise = 0.15, .drift = drift};
    for (int layer = 0; layer < 40; ++layer) machine.layers.push_back({cat(layer), {0.2, 0.204, 0.206, 0.21}});
    EXPECT_EQ(choices_of(machine.tune(60)), (Choices{{"winner", "1"}}));
  }
}

TEST(Search, TheDefaultStaysIfTheWholeModelIsNoFaster) {
  const Findings findings = Machine{.layers = {{"a", {4, 3}}}, .hidden_seconds = 1.5e-3}.tune(100);
  EXPECT_THAT(findings.gains, IsEmpty());
  EXPECT_EQ(findings.unconfirmed.size(), 1);
  EXPECT_EQ(findings.tuned_seconds, findings.default_seconds);
}

TEST(Search, AnOptionThatChangesTheOutputsIsSingledOut) {
  Machine machine{{{"a", {4, 3}}, {"b", {4, 1}}, {"c", {4, 3}}}};
  machine.is_right = [](const Choices& choices) { return !choices.contains("b"); };
  const Findings findings = machine.tune(100);
  EXPECT_EQ(choices_of(findings), (Choices{{"a", "1"}, {"c", "1"}}));
  EXPECT_THAT(findings.wrong, ElementsAre(testing::Field(&Trial::key, "b")));
}

Machine always_improving() {
  Machine machine{{{"a", {50}}}};
  while (machine.layers[0].milliseconds.size() < 20)
    machine.layers[0].milliseconds.push_back(machine.layers[0].milliseconds.back() * 0.9);
  return machine;
}

TEST(Search, StaysWithinAnyBudget) {
  for (const double budget : {0.45, 1.5, 5.0, 9.0, 12.0, 20.0, 31.0}) {
    Machine machine = always_improving();
    const Findings findings = machine.tune(budget);
    EXPECT_LE(machine.now, budget + 0.1);  // the time between checks
    EXPECT_FALSE(findings.complete);
    EXPECT_EQ(findings.default_seconds.has_value(), budget > 1);
    EXPECT_EQ(findings.gains.empty(), budget < 9) << budget;
  }
}

TEST(Search, ARequestToStopKeepsWhatWasAdopted) {
  Machine machine = always_improving();
  const Findings findings = machine.tune(1000, {}, 9);
  EXPECT_EQ(choices_of(findings), (Choices{{"a", "2"}}));
  EXPECT_LT(machine.now, 20);
}

TEST(Search, ARequestToStopShortensTheLastRace) {
  Machine patient{{{"a", {50, 40}}}};
  patient.tune(1000);
  // It is asked while it adopts the only gain, so nothing but the last race is left.
  Machine hurried{patient.layers};
  const Findings findings =
      search(std::bind_front(&Machine::build, &hurried), {},
             {[&] { return 1000 - hurried.now; }, [&](const Findings&) { return hurried.built.size() == 3; }});
  EXPECT_EQ(choices_of(findings), (Choices{{"a", "1"}}));
  EXPECT_LT(hurried.now, patient.now - 4);
}

TEST(Search, SaysWhatABudgetLackedForOneRound) {
  const double needed = 2 + always_improving().tune(2).missing_seconds.value();
  EXPECT_EQ(always_improving().tune(needed - 0.1).tried, 0);
  const Findings findings = always_improving().tune(needed + 0.1);
  EXPECT_EQ(findings.tried, 1);
  EXPECT_FALSE(findings.missing_seconds);
}

TEST(Search, StartsFromEarlierRecordsAndCanOverturnThem) {
  const Choices start{{"a", "1"}, {"b", "1"}, {"elsewhere", "1"}};
  const Findings findings = Machine{{{"a", {4, 2}}, {"b", {3, 4}}}}.tune(100, start);
  EXPECT_EQ(with_gains(start, findings.gains), (Choices{{"a", "1"}, {"b", "0"}, {"elsewhere", "1"}}));
  EXPECT_NEAR(*findings.tuned_seconds / *findings.default_seconds, 5.0 / 7, 1e-9);
}

}  // namespace
}  // namespace kiln::tune
