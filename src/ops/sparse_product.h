// The product of a sparse matrix with a dense one.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// A matrix of blocks, row by row, as in SciPy's BSR. In CSR a block is one element.
struct SparseRows {
  Value blocks;     // [count, height, width]
  Value positions;  // [count]: the column of each block, counted in blocks
  Value offsets;    // [rows + 1]: where the blocks of each row start

  /// The row, counted in blocks, of each block.
  Value block_rows() const;
};

/// The matrix of `count` rows that has `blocks` at these int64 places. `order` is the positions that sort `rows`.
SparseRows in_rows(Value blocks, Value rows, Value columns, Value order, const Dim& count);

/// Primitive `sparse_product(blocks, positions, offsets, table)`. The table is [batch, columns, width, m], and the
/// result [batch, rows, height, m]. It trusts that the offsets ascend within the count, and that each position is one
/// of the columns.
Value sparse_product(const SparseRows& matrix, Value table);

/// `matrix` times the transpose of `x`, which is [m, k], as [m, n]. Vectors run along m, in panels of `panel`. If the
/// matrix `stands_for_dense`, its absent zeros still make NaN of what is not finite.
Value times_sparse(Value x, const SparseRows& matrix, std::int64_t panel, bool stands_for_dense = false);

/// The most of m that keeps a panel of `x` within `cache_bytes`, and within a tile's registers.
std::int64_t sparse_panel(Value x, std::int64_t cache_bytes);

}  // namespace kiln::ops
