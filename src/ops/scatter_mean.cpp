#include "ops/scatter_mean.h"

#include "ops/indexing.h"
#include "ops/map.h"

namespace kiln::ops {

Value scatter_mean(Value table, Value updates, const Values& indices) {
  using enum DType;
  const DType dtype = result_type(Function::kAdd, {{table.dtype(), updates.dtype()}});
  const DType wide = is_float(dtype) ? kFloat64 : is_signed_integer(dtype) ? kInt64 : kUint64;
  const auto add = [&](Value base, Value terms) { return scatter(base, terms, indices, Function::kAdd); };
  const Value ones = full(table.graph(), {wide, table.shape()}, 1);
  const Value counts = add(ones, full(table.graph(), {wide, updates.shape()}, 1));
  table = cast(table, wide);
  updates = cast(updates, wide);
  if (is_float(dtype)) return cast(add(table, updates) / counts, dtype);

  // A sum might not fit, but those of the quotients and of the remainders do.
  const Value divisors = gather(counts, indices);
  const Value own = table / counts;
  const Value quotients = add(own, updates / divisors);
  const Value own_rest = map(Function::kRem, {table, counts});
  const Value rests = add(own_rest, map(Function::kRem, {updates, divisors}));
  const Value truncated = quotients + rests / counts;
  const Value left_over = map(Function::kRem, {rests, counts});
  return cast(truncated - cast(less(left_over, scalar_like(rests, 0)), wide), dtype);
}

}  // namespace kiln::ops
