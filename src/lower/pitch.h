// Gaps between rows, which make a matrix quicker to multiply.
#pragma once

#include "ir/graph.h"

namespace kiln::lower {

/// The distance, in elements, from one row of `size` to the next. Long rows start at a cache line, so that no vector
/// straddles two, and are never so far apart that they all fall into one set of the cache.
Dim pitch_of(const Dim& size, DType dtype);

/// Strides with such a gap after the innermost axis that needs one.
Shape pitched_strides(const Type& type);

}  // namespace kiln::lower
