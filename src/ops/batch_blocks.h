// Moving the places within a block between the spatial axes and the batch. The spatial axes follow the batch, and there
// are as many as `block` has elements. In the batch, the place in the block varies slowest.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Pads with zeros first. `margins` has the amounts before and after the first spatial axis, then the next, and so on.
Value space_to_batch(Value x, const Ints& block, const Shape& margins);
/// The inverse, which crops the margins last.
Value batch_to_space(Value x, const Ints& block, const Shape& margins);

}  // namespace kiln::ops
