// The optimisations that a compile does, by name, so that each can be turned off or blamed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "passes/optimize.h"
#include "target/target.h"

namespace kiln {

/// The name of what `Pipeline::fusion` turns off.
inline constexpr std::string_view kFusion = "fusion";

struct Pipeline {
  /// For lowering. The passes that depend on it have their copies, and so ask the same advisor.
  Target target;
  std::vector<NamedPass> passes;
  /// Whether a kernel may compute several nodes.
  bool fusion = true;
};

/// Every pass but those that `disabled` names. The error for an unknown name lists the valid ones.
Pipeline pipeline_without(const std::vector<std::string>& disabled, const Target& target = find_target("host"));

}  // namespace kiln
