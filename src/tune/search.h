// The search for choices that beat the estimates.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "tune/build.h"

namespace kiln::tune {

/// Another option for one decision.
struct Trial {
  std::string key;
  std::string option;
  std::string replaced;
  Sources sources;
};

struct Gain {
  Trial trial;
  /// Of the kernels that it affects.
  double before_seconds;
  double after_seconds;
};

struct Findings {
  /// In the order in which they were adopted. Unless they made the whole model faster, all are unconfirmed.
  std::vector<Gain> gains;
  std::vector<Gain> unconfirmed;
  /// Those that changed the outputs.
  std::vector<Trial> wrong;
  std::int64_t tried = 0;
  /// Whether all that is worth trying was tried.
  bool complete = false;
  /// About how many seconds the budget lacked for a first round, if that is why nothing was tried.
  std::optional<double> missing_seconds;
  /// Of the whole model, with no choices and with those that result; unless there was no time to measure it.
  std::optional<double> default_seconds;
  std::optional<double> tuned_seconds;
};

struct Budget {
  /// Seconds until the search must be over.
  std::function<double()> remaining;
  /// Called often, with what has been found so far. True ends the search as soon as that has been confirmed. It may
  /// throw to give up.
  std::function<bool(const Findings&)> should_stop = [](const Findings&) { return false; };
};

/// Improves on `start`, a round at a time. A round builds the model with another option for many decisions at once, the
/// heaviest first and no two in one kernel, and races that against the best build so far, kernel by kernel.
Findings search(const Builder& builder, const Choices& start, const Budget& budget);

/// `choices`, with the gains.
Choices with_gains(Choices choices, const std::vector<Gain>& gains);

}  // namespace kiln::tune
