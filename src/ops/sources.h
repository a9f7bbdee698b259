// Ops that take no operands.
#pragma once

#include <optional>

#include "ir/graph.h"

namespace kiln::ops {

/// Primitive `constant {value}`.
Value constant(Graph& graph, Tensor value);
/// A constant of rank 0.
Value scalar(Graph& graph, DType dtype, double value);
Value scalar_like(Value x, double value);
/// A scalar, broadcast.
Value full(Graph& graph, const Type& type, double value);

/// Primitive `iota {extent}`: 0, 1, 2... as int64.
Value iota(Graph& graph, const Dim& extent);
/// For each element of a tensor of that shape, its position along `axis`.
Value coordinate(Graph& graph, const Shape& shape, std::int64_t axis);

/// Primitive `dimension {value}`: a dimension as an int64 scalar.
Value dimension(Graph& graph, const Dim& value);
/// Dimensions as an int64 vector.
Value dimensions(Graph& graph, const Shape& values);

/// The value of every element of `x`, if it is a view of a constant of one element.
std::optional<double> uniform_value(Value x);

}  // namespace kiln::ops
