// The loops that every strategy is made of.
#pragma once

#include <functional>
#include <vector>

#include "loop/builder.h"
#include "lower/formula.h"

namespace kiln::lower {

struct Range {
  Dim first;
  Dim count;
};

/// A loop of a reduction. If it has taken in outer ones, it runs `variable` past that variable's own extent.
struct Loop {
  Dim variable;
  Dim extent;
};

/// The reduced axes that have more than one element, in the order in which `guide` lies in memory. A word's and a
/// segment's are not among them.
std::vector<int> order_reduced_axes(const Formula& formula, const Access* guide);
/// Loops over `axes`, with neighbours merged wherever the summands run straight on from one to the next.
std::vector<Loop> merge_loops(const Formula& formula, const std::vector<int>& axes);
/// The nest of `loops`. `body` gets `coordinates`, with the loops' variables set.
void for_each_step(loop::Builder& builder, std::span<const Loop> loops, const Index& coordinates,
                   const std::function<void(const Index& coordinates)>& body);
/// Sets a variable among `coordinates`, unless it is a constant.
Index with(Index coordinates, const Dim& variable, const Dim& value);

/// A dimension of a formula, where its variables have the values `coordinates`.
Dim value_at(const Dim& dim, const Index& coordinates);

/// Neighbouring vectors along an axis.
struct Panel {
  Range range;
  int vectors;
  loop::Register last_mask;

  loop::Register mask(int vector) const { return vector == vectors - 1 ? last_mask : loop::Register(); }
};

/// Covers `range` of an axis of `extent` with panels of at most `vectors` vectors. No vector is empty. The range
/// starts at a multiple of a whole panel, and ends at one or at the end of the axis.
void for_each_panel(loop::Builder& builder, const Range& range, const Dim& extent, int lanes, int vectors,
                    const std::function<void(const Panel& panel)>& body);

/// Covers `rows` with runs of `height`, and the rest with lower ones. `counts` is as `Share::row_counts`.
void for_each_run(loop::Builder& builder, const Range& rows, const Ints& counts, int height,
                  const std::function<void(const Dim& first, int height)>& body);

}  // namespace kiln::lower
