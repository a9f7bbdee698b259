#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// Where much of what a convolution multiplies is the zeros round its image, as with a wide dilation or a tiny image,
/// it becomes a sum of one product for each tap, over just the outputs for which that tap is inside the image. It
/// changes the rounding, and a weight that is not finite no longer makes a NaN of the padding.
Graph skip_padding(const Graph& graph);

}  // namespace kiln::passes
