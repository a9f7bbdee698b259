// Reductions of the slices that have the same number. The shape of `numbers` is the start of that of `x`, and in the
// result one axis of `count` segments takes its place. A slice with a negative number is left out; a number that is too
// large is a run-time error.
#pragma once

#include "ir/graph.h"
#include "ir/scalar.h"

namespace kiln::ops {

/// Each segment starts from the identity of `combiner`; but for min and max from the type's greatest or least finite
/// number.
Value reduce_segments(Function combiner, Value x, Value numbers, const Dim& count);
/// How many slices each segment has, in the type of `x`, and shaped to broadcast against its reduction.
Value segment_sizes(Value x, Value numbers, const Dim& count);
/// One more than the greatest of `numbers`, or 0 if there are none, as an int64 scalar.
Value segment_count(Value numbers);

}  // namespace kiln::ops
