// Reductions along one axis for which the order of the elements matters.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// The position of the first, or the last, least or greatest element, as int64. NaN beats any number. The axis stays,
/// with an extent of one.
Value arg_extremum(Function min_or_max, Value x, std::int64_t axis, bool last = false);

struct Scanning {
  bool exclusive = false;  // leaves each element out of its own total
  bool reverse = false;
};

/// Primitive `scan {combiner, axis}`: running totals in `compute_type`, each of which includes its own element. The
/// combiners are those of `reduce`. This function makes the other kinds of it with views.
Value cumulative(Function combiner, Value x, std::int64_t axis, const Scanning& scanning = {});

}  // namespace kiln::ops
