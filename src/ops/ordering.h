// Ops that put elements in order. NaN is greater than any number.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The int64 positions along `axis` of the `k` greatest or least elements, best first, and of equal ones the earlier.
Value top_positions(Value x, std::int64_t axis, const Dim& k, bool largest);

/// NumPy's `take_along_axis`.
Value take_along(Value x, Value positions, std::int64_t axis);

/// Reverses the first `lengths[b]` elements of each sequence `b` of `x` [time, batch, ...].
Value reverse_prefixes(Value x, Value lengths);

/// What `unique` gives, but with the slices in the order in which they first occur.
Values unique_in_order(Value x);

}  // namespace kiln::ops
