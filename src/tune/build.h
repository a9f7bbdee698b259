// A model that has been compiled with some choices, as the search sees it.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "tune/records.h"

namespace kiln::tune {

/// Nodes of the source model.
using Sources = std::set<std::string>;

/// The times of one call of the whole model, in seconds.
struct Run {
  double whole = 0;
  std::vector<double> kernels;
};

struct Build {
  /// Those that shaped its code, one for each key, in the order in which they were made.
  std::vector<Decision> decisions;
  /// What each kernel computes.
  std::vector<Sources> kernels;
  /// Whether its outputs are the default's.
  bool right = true;
  std::function<Run()> run;
};

/// Calls `check` often, which may throw to cancel. The first build that is asked for has no choices: it is the default.
using Builder = std::function<Build(const Choices& choices, const std::function<void()>& check)>;

}  // namespace kiln::tune
