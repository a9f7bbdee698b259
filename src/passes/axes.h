// Following axes through views.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"

namespace kiln::passes {

/// 0, 1, ... up to `rank`.
Ints all_axes(std::int64_t rank);
/// Those of `axes` whose extent in `shape` is not one.
Ints without_unit_axes(Ints axes, const Shape& shape);
/// The permutation that leaves the unit axes of `shape` where they are, and has the others as in `others`.
Ints around_unit_axes(const Shape& shape, const Ints& others);
/// Where each of the labels `to` is in `from`.
Ints permutation_between(const std::string& from, const std::string& to);
/// Whether transposing a tensor of that shape changes the order of its elements.
bool moves_elements(const Shape& shape, const Ints& permutation);
/// `shape`, with ones in front to make up `rank`.
Shape aligned(Shape shape, std::int64_t rank);

/// Whether `x` is a broadcast of which it is known now, for each axis, whether it repeats.
bool is_plain_broadcast(Value x);
/// The order that a permutation of the axes of a broadcast gives to those of its operand.
Ints operand_permutation(const Node& broadcast, const Ints& permutation);
/// `ops::transpose`, but merged with a transpose that gave `x`, and done before a broadcast that did.
Value transposed(Value x, const Ints& permutation);

/// Axes of a reshape's operand, and those of its result that hold the same elements.
struct AxisGroup {
  Ints from;
  Ints to;
};
/// The finest such groups, in order, without unit axes. There are none to give if the reshape is empty or rests on a
/// run-time check.
std::optional<std::vector<AxisGroup>> reshape_groups(const Shape& from, const Shape& to);

}  // namespace kiln::passes
