#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The int64 positions that sort `x` along `axis`, for `take_along`. It is stable, and NaN is the greatest.
Value sort_positions(Value x, std::int64_t axis, bool descending);

/// For each of `values`, the int64 position at which it would go into the ascending last axis of `sorted`: before any
/// equal elements, or if `after_equals` after them. Unless `sorted` is a vector, the two share their other axes.
Value search_sorted(Value sorted, Value values, bool after_equals);

/// How many of the ascending `boundaries` each element has reached, as int64. Integers are compared as float32.
Value bucketize(Value x, const std::vector<double>& boundaries);

}  // namespace kiln::ops
