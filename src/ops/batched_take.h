// A lookup with a table for each element of a batch.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `take`, where the first `batch_rank` axes of the table and the indices go together. A negative `batch_rank` counts
/// from the rank of the indices.
Value take_batched(Value table, Value indices, std::int64_t axis, std::int64_t batch_rank);

}  // namespace kiln::ops
