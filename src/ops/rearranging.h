// NumPy's ways to move and join elements, made of views and `concat`. Negative axes count from the end.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// `transpose`, for axes as a model gives them.
Value permute(Value x, Ints axes);
Value swap_axes(Value x, std::int64_t a, std::int64_t b);
/// Adds leading axes of one until it has that rank.
Value with_rank(Value x, std::int64_t least);
/// Makes one axis of those from `first` to `last`. A scalar becomes a vector.
Value merge_axes(Value x, std::int64_t first, std::int64_t last);
/// Makes two axes of one, of which the second has `inner` elements.
Value split_axis(Value x, std::int64_t axis, const Dim& inner);

Value flip(Value x, const Ints& axes);
/// Moves each element `shift` places up `axis`. Those that leave at one end come back at the other.
Value roll(Value x, std::int64_t axis, const Dim& shift);
/// With a shift for each of `axes`. If there are none, one shift moves all the elements in their order.
Value roll_axes(Value x, const Ints& axes, const Shape& shifts);
/// Reverses the first `lengths[b]` elements along `time` of each sequence `b` along `batch`.
Value reverse_sequences(Value x, Value lengths, std::int64_t time, std::int64_t batch);
/// Deals the channels, along axis 1, from each of `groups` in turn.
Value shuffle_channels(Value x, std::int64_t groups);

/// Along a new axis.
Value stack(Values parts, std::int64_t axis);
/// `tile`, where the shape or the counts, whichever is shorter, gain ones in front.
Value tile_trailing(Value x, Shape counts);
Values broadcast_together(Values tensors);
/// Each vector runs along its own axis. With `cartesian` the first two change places.
Values mesh_grid(Values vectors, bool cartesian = false);

}  // namespace kiln::ops
