// Pages of memory.
#pragma once

#include <cstdint>

namespace kiln {

/// Weights and activations in pages of this size need a five-hundredth of the address translations.
inline constexpr std::int64_t kHugePage = 2 << 20;

}  // namespace kiln
