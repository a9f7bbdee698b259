#include "lower/arena.h"

#include <algorithm>

#include "lower/access.h"

namespace kiln::lower {
namespace {

struct Block {
  BufferId buffer;
  Lifetime lifetime;
  double bytes;
  double offset = 0;

  bool meets(const Block& other) const {
    return lifetime.first <= other.lifetime.last && other.lifetime.first <= lifetime.last;
  }
};

}  // namespace

std::map<BufferId, Lifetime> lifetimes_of(const Plan& plan) {
  std::map<BufferId, Lifetime> lifetimes;
  for (std::size_t step = 0; step < plan.steps.size(); ++step) {
    for (const BufferId buffer : plan.touches(plan.steps[step])) {
      lifetimes.try_emplace(buffer, Lifetime{step, step}).first->second.last = step;
    }
  }
  return lifetimes;
}

std::vector<Tenant> arrange_arena(const Plan& plan, const std::map<BufferId, Lifetime>& buffers) {
  std::vector<Block> waiting;
  for (const auto& [buffer, lifetime] : buffers) {
    waiting.push_back({buffer, lifetime, typical(plan.buffers[buffer].bytes())});
  }
  std::ranges::sort(waiting, {}, [](const Block& block) { return std::pair(-block.bytes, block.buffer); });

  // Largest first, each into the lowest gap that it fits.
  std::vector<Block> placed;  // by offset
  for (Block& block : waiting) {
    for (const Block& other : placed) {
      if (!other.meets(block)) continue;
      if (block.offset + block.bytes <= other.offset) break;
      block.offset = std::max(block.offset, other.offset + other.bytes);
    }
    placed.insert(std::ranges::upper_bound(placed, block.offset, {}, &Block::offset), block);
  }

  std::vector<Tenant> tenants;
  for (auto block = placed.begin(); block != placed.end(); ++block) {
    Tenant& tenant = tenants.emplace_back(Tenant{block->buffer});
    for (auto other = placed.begin(); other != block; ++other) {
      if (other->meets(*block)) tenant.below.push_back(other->buffer);
    }
  }
  return tenants;
}

}  // namespace kiln::lower
