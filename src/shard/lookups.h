// Splitting the nodes that index a table.
//
// An axis of the table is indexed in one of three ways. By the position along an axis of the indices, as a batch is:
// then both axes are one factor. By constants, as in a resize: then a part needs the range that they span. Or by data:
// then each device serves the indices that fall within its rows. Either all see all the indices, or each index is sent
// to the owner of its row.
#pragma once

#include "shard/local_nodes.h"

namespace kiln::shard {

Rule gather_rule(const Node& node);
Rule scatter_rule(const Node& node);
Rule row_update_rule(const Node& node);

Value local_gather(const Local& local);
Value local_scatter(const Local& local);
Values local_row_update(const Local& local);

}  // namespace kiln::shard
