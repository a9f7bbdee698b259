// Where estimates choose between ways to compute the same thing, a measurement may overrule them.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

namespace kiln {

struct Decision {
  /// Says what is computed, by sizes and types. Layers that are alike have the same key, in any model. Records of
  /// tuning hold it, so a change of its form makes them lapse.
  std::string key;
  /// Their names, from the best estimate to the worst.
  std::vector<std::string> options;
  /// The model's nodes whose time it affects.
  std::set<std::string> sources;
  /// It is about a schedule that may yet be dropped. If that is kept, the advisor is asked again without this.
  bool provisional = false;
};

/// Gives the position of the option to take.
using Advisor = std::function<std::size_t(const Decision&)>;

}  // namespace kiln
