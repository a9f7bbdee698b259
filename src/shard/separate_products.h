#pragma once

#include "ir/graph.h"

namespace kiln::shard {

/// A product whose result is only ever sliced becomes a product for each slice. Queries, keys and values that come from
/// one matrix can then each be split by heads.
Graph separate_products(const Graph& graph);

}  // namespace kiln::shard
