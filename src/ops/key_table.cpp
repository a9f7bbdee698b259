#include "ops/key_table.h"

#include "ops/ops.h"
#include "ops/sorting.h"
#include "support/error.h"

namespace kiln::ops {

Value look_up(const KeyTable& table, Value queries, Value fallback) {
  if (table.keys.rank() != 1 || table.keys.shape() != table.values.shape()) {
    fail("the keys ", table.keys.shape(), " and the values ", table.values.shape(), " do not make a table");
  }
  const Dim count = table.keys.dim(0);
  if (count == 0) return broadcast_to(fallback, queries.shape());
  const Value order = sort_positions(table.keys, 0, false);
  const Value keys = gather(table.keys, {order});
  const Value place = minimum(search_sorted(keys, queries, false), dimension(queries.graph(), count - 1));
  return where(equal(gather(keys, {place}), queries), gather(gather(table.values, {order}), {place}), fallback);
}

}  // namespace kiln::ops
