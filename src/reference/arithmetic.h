// The primitives that compute: maps, reductions and contractions.
#pragma once

#include "ir/scalar.h"
#include "ops/dots.h"
#include "reference/array.h"

namespace kiln::reference {

/// `to` is the type of the result.
Array map(Function function, const Arrays& operands, DType to);
Array reduce(Function combiner, const Array& x, const Ints& axes);
Array scan(Function combiner, const Array& x, std::int64_t axis);
Array contract(const Array& left, const Array& right, const ops::Einsum& spec, DType to, ops::Dot dot);
Array sparse_product(const Array& blocks, const Array& positions, const Array& offsets, const Array& table);

}  // namespace kiln::reference
