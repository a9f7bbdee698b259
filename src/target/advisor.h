// Where estimates choose between ways to compute the same thing, a measurement may overrule them.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace kiln {

struct Decision {
  /// Says what is computed, by sizes and strides. Layers that are alike have the same key, in any model.
  std::string key;
  /// Their names, from the best estimate to the worst.
  std::vector<std::string> options;
  /// The model's nodes whose time it affects.
  std::set<std::string> sources;
};

/// Gives the position of the option to take. It is also asked about schedules that are then dropped.
using Advisor = std::function<std::size_t(const Decision&)>;

}  // namespace kiln
