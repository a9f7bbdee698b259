#pragma once

#include "shard/plan.h"

namespace kiln::shard {

/// The same on ranks whose graphs fit together. No rank reads all of a large weight, so of those it covers only
/// samples.
std::uint64_t fingerprint(const Plan& plan);

}  // namespace kiln::shard
