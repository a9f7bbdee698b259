// The routines that move data between ranks.
#pragma once

#include "routines/algorithms.h"
#include "routines/peers.h"

namespace kiln::routines {

/// `(x, schedule, sizes) -> result`. The schedule has the numbers of boxes sent and received, the result's shape, and
/// then for each box its peer, its starts and its extents. A negative entry `~i` stands for `sizes[i]`.
void exchange(Operands operands, Results results, const Allocate& allocate, Peers& peers);

/// `(destinations, ranks, keys, values) -> (origins, keys, values)`, as in ops/collectives.h.
void deliver(Operands operands, Results results, const Allocate& allocate, Peers& peers);

}  // namespace kiln::routines
