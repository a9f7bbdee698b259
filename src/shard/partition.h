// A plan is one program for all ranks. This is that program with the rank as a constant, so every part has its exact
// size, and the weights are the rank's own slices.
#pragma once

#include "shard/plan.h"

namespace kiln::shard {

/// It has the ports of the source, of which those that are parts have their sizes on `rank`.
Graph partition(const Plan& plan, std::int64_t rank);

/// What `rank` has of an input or an output of the program's graph. None if the port is always whole.
std::optional<Box> part_of_port(const Plan& plan, Value port, std::int64_t rank);

/// The same on ranks whose graphs fit together. It covers a sample of each weight.
std::uint64_t fingerprint(const Plan& plan);

}  // namespace kiln::shard
