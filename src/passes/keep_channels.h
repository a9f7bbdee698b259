#pragma once

#include "ir/graph.h"

namespace kiln::passes {

/// A group norm reshapes an image so that each row is a group of whole channels, which ties it to a layout of planes.
/// This does the maps and reductions over such rows on the image as it was, a channel at a time, so that its channels
/// can stay last. A sum's rounding changes.
Graph keep_channels(const Graph& graph);

}  // namespace kiln::passes
