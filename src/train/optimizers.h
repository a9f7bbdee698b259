// How a gradient changes a weight.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln::train {

/// A class of python/kiln/optim.py, which checks and documents the settings.
struct Optimizer {
  std::string kind;
  std::map<std::string, double> settings;
};

/// A tensor that the optimizer keeps for each weight, of the weight's type.
struct Slot {
  std::string name;
  double initial = 0;
};
std::vector<Slot> slots_of(const Optimizer& optimizer);

/// Fails the run if the optimizer cannot take the learning rate `rate`.
void require_rate(const Optimizer& optimizer, Value rate);

/// Scalars that change from step to step.
struct Progress {
  Value rate;
  /// How many steps there will have been after this one, as int64.
  Value steps;
};

/// From a weight and its slots, in that order, to their next values. A gradient that only adds to some rows of the
/// weight is never made dense.
Values update(const Optimizer& optimizer, const Progress& progress, const Values& tensors, Value gradient);

}  // namespace kiln::train
