// A plan is one program for all ranks. This is that program with the rank as a constant, so every part has its exact
// size, and the weights are the rank's own slices.
#pragma once

#include "shard/plan.h"

namespace kiln::shard {

/// It has the ports of the source, of which those that are parts have their sizes on `rank`.
Graph partition(const Plan& plan, std::int64_t rank);

/// What `rank` has of an input or an output of the program's graph. None if the port is always whole.
std::optional<Box> part_of_port(const Plan& plan, Value port, std::int64_t rank);

/// Whether several ranks have the same part of it.
bool has_copies(const Plan& plan, Value port);

}  // namespace kiln::shard
