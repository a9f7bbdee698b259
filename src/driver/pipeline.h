// The optimisations that a compile does, by name, so that each can be turned off or blamed.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "passes/optimize.h"

namespace kiln {

/// The name of what `Pipeline::fusion` turns off.
inline constexpr std::string_view kFusion = "fusion";

struct Pipeline {
  std::vector<NamedPass> passes;
  /// Whether a kernel may compute several nodes.
  bool fusion = true;
};

/// Every pass but those that `disabled` names. The error for an unknown name lists the valid ones.
Pipeline pipeline_without(const std::vector<std::string>& disabled, const std::string& target = "host");

}  // namespace kiln
