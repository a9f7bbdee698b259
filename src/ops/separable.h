// One small constant matrix, applied along each of several axes.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Multiplies by `matrix`, [outputs, inputs] of float64, along the `count` axes before the last one of `x`.
///
/// It is a contraction with the matrix's Kronecker power, whose attribute `factor` is the matrix. Code for it may leave
/// out the products with zero, so it need not turn an infinity into NaN.
Value transform_separably(Value x, const Tensor& matrix, std::int64_t count);

inline bool is_separable(const Node& node) { return node.is(Primitive::kContract) && node.attributes.has("factor"); }

}  // namespace kiln::ops
