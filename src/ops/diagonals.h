// The diagonals of the matrices in the last two axes. The main one has the offset 0, and those above it positive ones.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Neighbouring diagonals as [..., diagonal, element], the highest first; or a single one as [..., element].
struct Diagonals {
  std::int64_t lowest = 0;
  std::int64_t highest = 0;
  /// Whether one that is shorter than the longest lies at the end of its row, for those above and below the main one.
  bool upper_at_end = false;
  bool lower_at_end = false;
};

/// The scalar `fill` is for the rest of short diagonals. Null means zero.
Value take_diagonals(Value x, const Diagonals& diagonals = {}, Value fill = {});
/// `x`, with `values` on those diagonals.
Value put_diagonals(Value x, Value values, const Diagonals& diagonals = {});
/// Square matrices that are zero but for `values` on the main diagonal.
Value diagonal_matrix(Value values);
/// It need not be square.
Value identity_matrix(Graph& graph, const Type& type);

/// `x`, but zero further than `below` under the main diagonal or `above` over it. Those are integer scalars, and a
/// negative one is no bound.
Value band_part(Value x, Value below, Value above);

}  // namespace kiln::ops
