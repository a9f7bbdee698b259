#pragma once

#include "shard/program.h"

namespace kiln::shard {

/// Gives the factors that run along one axis, from node to node, the same number of blocks. If 12 heads of 64 go to 5
/// devices, the product before them is then cut between heads too, and nothing has to be moved.
void agree_on_blocks(const Graph& graph, Rules& rules);

}  // namespace kiln::shard
