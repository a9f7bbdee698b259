// Convolution and pooling, over any number of spatial axes. Tensors are [batch, channels, spatial...].
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// How a window moves over the spatial axes. Composites hold each field as an attribute.
struct Sliding {
  Ints strides;
  Ints dilations;
  Shape before;  // padding
  Shape after;
};

/// Sets the padding so that there is a window for each stride. An odd element goes after, or if asked before.
void pad_same(Sliding& sliding, Value x, const Shape& sizes, bool extra_before = false);

/// How many windows fit along each spatial axis of an image of `extents`. Fails unless one does.
Shape window_counts(Graph& graph, const Shape& extents, const Shape& sizes, const Sliding& sliding);

/// Composite `conv {groups}`, with weights [outputs, channels / groups, sizes...].
Value conv(Value x, Value weights, const Sliding& sliding, std::int64_t groups = 1);

/// With `ceil_mode`, a last window may hang over the end, provided that it does not start in the padding.
struct Pooling {
  Shape sizes;
  Sliding sliding;
  bool ceil_mode = false;
};

/// Composite `max_pool {sizes, ceil_mode}`. Padding takes no part.
Value max_pool(Value x, const Pooling& pooling);

/// Composite `max_pool_positions {sizes, ceil_mode}`: where the first greatest element of each window is, as its int64
/// row-major position among the spatial axes.
Value max_pool_positions(Value x, const Pooling& pooling);

/// Composite `sum_pool {sizes, ceil_mode}`.
Value sum_pool(Value x, const Pooling& pooling);

/// Composite `average_pool {sizes, ceil_mode, count_padding}`. What hangs over the padding is never counted.
Value average_pool(Value x, const Pooling& pooling, bool count_padding);

}  // namespace kiln::ops
