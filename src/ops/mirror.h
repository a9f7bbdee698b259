#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Pads with reversed views of `x`, which leave out `skipped` elements at the mirror: 1 for NumPy's "reflect", and 0
/// for its "symmetric". No amount may be more than there is to show.
Value with_mirror_images(Value x, const Shape& before, const Shape& after, int skipped);

}  // namespace kiln::ops
