// Ops whose indices are data. A negative index counts from the end; one out of range is a run-time error.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Primitive `gather(table, indices...)`: `table[indices[0], indices[1], ...]` in NumPy. The indices are int64 and have
/// one shape, which takes the place of the table's leading axes. This function converts and broadcasts them.
Value gather(Value table, Values indices);

/// `gather` along one axis: NumPy's `take`.
Value take(Value table, Value indices, std::int64_t axis);

/// Primitive `scatter(table, updates, indices...) {combiner}`: the table, with `updates` put where `gather` would read
/// them, in row-major order. With a combiner each is combined with what is there; without, the last one stays.
Value scatter(Value table, Value updates, Values indices, std::optional<Function> combiner = {});

/// Primitive `compact(mask) {defines = [count]}`: the positions at which a bool vector is true, as int64.
Value compact(Value mask);

}  // namespace kiln::ops
