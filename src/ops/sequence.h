// Sequences of tensors of one type and rank, whose length and extents are known only at run time.
//
// A sequence is two ordinary tensors, so loops carry it, and passes rewrite it, like any others.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

struct Sequence {
  Value data;   // the elements of every tensor, end to end
  Value table;  // int64, a row for each tensor: where it starts in `data`, then its shape

  const Dim& length() const { return table.dim(0); }
};

Sequence empty_sequence(Graph& graph, DType dtype, std::int64_t rank);

/// Composite `sequence_append(data, table, x)`.
Sequence append(const Sequence& sequence, Value x);

/// Composite `sequence_at(data, table, position) {defines = [start, extents...]}`.
Value at(const Sequence& sequence, Value position);

}  // namespace kiln::ops
