#include "ops/batched_take.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {

Value take_batched(Value table, Value indices, std::int64_t axis, std::int64_t batch_rank) {
  axis = normalize_axis(axis, table.rank());
  if (batch_rank < 0) batch_rank += indices.rank();
  if (batch_rank < 0 || batch_rank > std::min(axis, indices.rank())) {
    fail("cannot index axis ", axis, " of ", table.shape(), " by ", indices.shape(), " with ", batch_rank,
         " batch axes");
  }
  Values places;
  for (std::int64_t i = 0; i < batch_rank; ++i) {
    require(table.graph(), table.dim(i) - indices.dim(i),
            {"the batch axes of ", table.shape(), " and ", indices.shape(), " differ"});
    places.push_back(coordinate(table.graph(), indices.shape(), i));
  }
  places.push_back(indices);
  const Value gathered = gather(move_axis(table, axis, batch_rank), places);
  // The table's axes between the batch and `axis` go back in front of those of the indices.
  Ints order = axes_between(0, gathered.rank());
  const auto own_axes = order.begin() + indices.rank();
  std::rotate(order.begin() + batch_rank, own_axes, own_axes + (axis - batch_rank));
  return transpose(gathered, order);
}

}  // namespace kiln::ops
