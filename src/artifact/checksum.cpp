#include "artifact/checksum.h"

// Inlined, so that the runtime needs no library for it.
#define XXH_INLINE_ALL
#define XXH_NO_XXH3
#include <xxhash.h>

namespace kiln::artifact {

std::uint64_t checksum(std::span<const std::byte> bytes) { return XXH64(bytes.data(), bytes.size(), 0); }

struct RunningChecksum::State {
  XXH64_state_t hash;
};

RunningChecksum::RunningChecksum() : state_(std::make_unique<State>()) { XXH64_reset(&state_->hash, 0); }
RunningChecksum::~RunningChecksum() = default;

void RunningChecksum::add(std::span<const std::byte> bytes) { XXH64_update(&state_->hash, bytes.data(), bytes.size()); }
std::uint64_t RunningChecksum::value() const { return XXH64_digest(&state_->hash); }

}  // namespace kiln::artifact
