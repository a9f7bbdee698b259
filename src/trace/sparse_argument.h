// Sparse matrices as a traced function passes them: dicts with the names of SciPy's attributes.
#pragma once

#include "ops/sparse_product.h"
#include "ops/sparse_tensors.h"
#include "trace/parameters.h"

namespace kiln::trace {

/// It has been checked: at once if its indices are constants, and otherwise at each run.
struct Sparse {
  Shape shape;
  /// CSR and BSR have the first, and COO the second.
  std::optional<ops::SparseRows> rows;
  std::optional<ops::SparseTensor> entries;
  bool has_blocks = false;

  DType dtype() const { return (rows ? rows->blocks : entries->values).dtype(); }
  /// Every element of a block is an entry.
  ops::SparseTensor as_entries() const;
};

inline Parameter describe(As<Sparse>) { return {"Any"}; }
Sparse read(const Reader& reader, const Argument& given, As<Sparse>);
Argument to_argument(const Sparse& matrix);

/// Sorts blocks [count, height, width] into `count` rows. Constants are sorted at once.
ops::SparseRows sorted_into_rows(Value blocks, Value rows, Value columns, const Dim& count);
bool is_constant(Value x);

}  // namespace kiln::trace
