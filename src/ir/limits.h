// The most that a model may have. Each is far above what real ones need, and docs/limits.md states it.
#pragma once

#include <cstdint>

namespace kiln {

inline constexpr std::int64_t kMostAxes = 64;
/// After its functions are inlined, which each may call the next several times.
inline constexpr std::int64_t kMostOperations = 1'000'000;
/// Of branches, loops and functions, which bounds every recursion through them. Models nest a dozen deep.
inline constexpr std::int64_t kDeepestNesting = 100;

}  // namespace kiln
