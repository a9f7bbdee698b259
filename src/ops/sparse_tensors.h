// Sparse tensors as coordinates: in any order, and perhaps repeated.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

struct SparseTensor {
  Value values;
  Shape shape;
  /// An int64 vector for each axis. The functions here trust that they are within the shape.
  Values coordinates;
};

/// The matrix `a` times `b`. Each value scales a row of `b`, so the work follows their number, and repeats add up.
Value scatter_product(const SparseTensor& a, Value b);

/// The same elements, in row-major order, in another shape of the same size.
SparseTensor reshape(const SparseTensor& x, const Shape& shape);

struct FilledRows {
  /// In the order of the rows.
  SparseTensor tensor;
  Value was_empty;
  /// Where each of the given values went.
  Value destinations;
};
/// Gives each row that has no value the scalar `fill`, at its start.
FilledRows fill_empty_rows(const SparseTensor& x, Value fill);

}  // namespace kiln::ops
