// Rectangular parts of tensors.
#pragma once

#include <vector>

#include "ir/graph.h"

namespace kiln::shard {

/// The positions from `start` up to `end`.
struct Range {
  Dim start;
  Dim end;

  Dim extent() const { return end - start; }
  bool operator==(const Range&) const = default;
};

/// A range for each axis of a tensor, or for each factor of a node.
using Box = std::vector<Range>;

Box whole(const Shape& shape);
Shape extents_of(const Box& box);
/// Of a box with no symbols.
double volume(const Box& box);

/// These two are true only if that holds for every value of the symbols.
bool is_empty(const Box& box);
bool contains(const Box& outer, const Box& inner);

Box intersection(const Box& a, const Box& b);
/// The least box that contains both.
Box hull(const Box& a, const Box& b);

/// Where `inner` starts within `outer`.
Shape offsets_in(const Box& outer, const Box& inner);
/// The part `wanted` of a tensor, of which `x` is the part `held`.
Value crop(Value x, const Box& held, const Box& wanted);

}  // namespace kiln::shard
