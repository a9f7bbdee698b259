// Which stages of a plan become feeders.
#pragma once

#include "lower/cpu/feeder.h"

namespace kiln::lower {

struct Feeding {
  std::map<std::size_t, std::pair<std::size_t, FedReader>> readers;  // by their steps, with those of their feeders
  std::set<std::size_t> absorbed;                                    // the steps of feeders and of their halos
};

/// Each step of `plan` has one stage.
Feeding find_feeders(const Plan& plan, const Target& target);

}  // namespace kiln::lower
