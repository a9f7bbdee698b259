// When a view is too costly to look through.
#pragma once

#include "ir/graph.h"
#include "lower/weights.h"

namespace kiln::lower {

/// The views under `node` that should be stored, because its inner loop would otherwise divide, gather or miss the
/// cache, over and over, to find the same elements.
Values views_to_stage(const Node& node);

/// Whether vectors of `anchor` are still vectors, and whole, in the last of `views`, each of which views the one
/// before.
bool keeps_columns(Value anchor, const std::vector<const Node*>& views);

/// Whether `value` is a cast to a wider type, but for a little arithmetic with broadcasts. That is cheaper to do again
/// for each use than to store.
bool is_widening(Value value);

/// For the right operand of `contraction`, in strips of `width`. Its summed axes go as they lie in the left one.
Packing packing_of(const Node& contraction, std::int64_t width);

/// Whether the vectors of the transpose `x` would have to be gathered from all over a large tensor.
bool turns_over(Value x);

}  // namespace kiln::lower
