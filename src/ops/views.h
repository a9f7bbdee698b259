// Ops that only rename the elements of their operand.
//
// A primitive trusts its symbolic extents. The functions here add a run-time check for what they cannot prove, and give
// the operand itself where nothing would change. Negative axes count from the end.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Primitive `reshape {shape}`.
Value reshape(Value x, const Shape& shape);
/// Inserts axes of extent one, at these positions of the result.
Value expand_dims(Value x, const Ints& axes);
Value squeeze(Value x, const Ints& axes);

/// Primitive `transpose {permutation}`: axis `i` of the result is axis `permutation[i]` of `x`.
Value transpose(Value x, const Ints& permutation);
Value move_axis(Value x, std::int64_t from, std::int64_t to);
Ints inverse_permutation(const Ints& permutation);

template <typename Sequence>
Sequence permuted(const Sequence& items, const Ints& permutation) {
  Sequence result;
  for (const std::int64_t axis : permutation) result.push_back(items[axis]);
  return result;
}

/// Primitive `broadcast {shape}`, by NumPy's rules. A symbolic extent that is not that of the result may turn out to be
/// either that or one.
Value broadcast_to(Value x, const Shape& shape);
/// The shape that both broadcast to. Of two extents that are known only at run time it takes the greater, so 0 against
/// 1 is then a run-time error.
Shape broadcast_shapes(const Shape& a, const Shape& b);

/// NumPy's `tile`, with a count for each axis, and its `repeat`.
Value tile(Value x, const Shape& counts);
Value repeat(Value x, std::int64_t axis, const Dim& count);

/// Primitive `slice {starts, steps, shape}`: along each axis, `shape` elements from `starts` on. Steps may be negative.
/// The caller sees to it that symbolic ranges are within `x`.
Value slice(Value x, const Shape& starts, const Ints& steps, const Shape& shape);
Value slice_axis(Value x, std::int64_t axis, const Dim& start, const Dim& extent, std::int64_t step = 1);

/// Primitive `window {axes, sizes, strides, dilations}`. Each of `axes` comes to count the windows that fit along it,
/// and for each a new last axis runs within the window.
Value window(Value x, const Ints& axes, const Shape& sizes, const Ints& strides, const Ints& dilations);

/// From `first` up to but not including `end`.
Ints axes_between(std::int64_t first, std::int64_t end);
/// Each of `axes` counted from the start, in ascending order. Fails if one is repeated.
Ints normalize_axes(const Ints& axes, std::int64_t rank);

}  // namespace kiln::ops
