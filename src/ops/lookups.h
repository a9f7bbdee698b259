// Picking elements by their places: the indices that `gather` and `scatter` take, and masks.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// An index for each axis of `x`: `indices` along `axis`, and each element's own place along the others.
Values element_indices(Value x, Value indices, std::int64_t axis);
/// An index for each leading axis of `table`: first the place in the batch, then the last axis of `indices`, unpacked.
Values tuple_indices(Value table, Value indices, std::int64_t batch_rank = 0);

/// NumPy's `take_along_axis`, with `x` and `indices` broadcast together along the other axes.
Value take_along_broadcasting(Value x, Value indices, std::int64_t axis);
/// The elements at which `mask` is true, as a vector. The two broadcast together.
Value take_masked(Value x, Value mask);
/// Each position of the vector `counts`, as many times as the count there. There are `total` of them, or a fresh
/// symbol's worth.
Value repeated_positions(Value counts, std::optional<Dim> total = {});

/// The places of the elements that are not zero, as int64 [axis, element].
Value nonzero(Value x);

/// Bools along a new `axis` of the result, true at each of the integer `indices` that is from 0 up to `depth`.
Value one_hot(Value indices, const Dim& depth, std::int64_t axis);

enum class Triangle { kLower, kUpper };
/// Keeps that part of each matrix, up to and with the diagonal `offset` to the right of the main one: an int64 scalar.
Value triangle(Value x, Triangle kept, Value offset);

}  // namespace kiln::ops
