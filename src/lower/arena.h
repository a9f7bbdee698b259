// When buffers live, and how temporaries share one block of memory.
#pragma once

#include <map>
#include <vector>

#include "lower/plan.h"

namespace kiln::lower {

/// The first and the last step that touch a buffer.
struct Lifetime {
  std::size_t first;
  std::size_t last;
};

/// Of every buffer that a step touches.
std::map<BufferId, Lifetime> lifetimes_of(const Plan& plan);

/// A buffer starts where the highest of those `below` it ends. That is right whatever the sizes turn out to be.
struct Tenant {
  BufferId buffer;
  std::vector<BufferId> below;
};

/// Arranges buffers so that the arena is small at typical sizes. Each comes after those below it.
std::vector<Tenant> arrange_arena(const Plan& plan, const std::map<BufferId, Lifetime>& buffers);

}  // namespace kiln::lower
