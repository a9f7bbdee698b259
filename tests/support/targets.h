// Running any target's schedules on this CPU.
#pragma once

#include <algorithm>

#include "target/target.h"

namespace kiln {

inline bool runs_here(const Target& target) {
  const std::vector<std::string> present = find_target("host").features;
  return std::ranges::all_of(target.features,
                             [&](const auto& feature) { return std::ranges::count(present, feature); });
}

/// `target`, or else its vectors, registers and caches with this CPU's instructions. LLVM splits vectors that are too
/// wide.
inline Target runnable(Target target) {
  if (runs_here(target)) return target;
  const Target host = find_target("host");
  target.name = host.name;
  target.architecture = host.architecture;
  target.features = host.features;
  return target;
}

}  // namespace kiln
