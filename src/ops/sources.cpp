#include "ops/sources.h"

#include "ops/joining.h"
#include "ops/named_weights.h"
#include "ops/registry.h"
#include "ops/views.h"

namespace kiln::ops {
namespace {

std::vector<Type> constant_type(const Node& node) {
  const Tensor& value = node.attributes.tensor("value");
  return {{value.dtype(), to_shape(value.shape())}};
}

Factors iota_factors(const Node& node) { return {.parallel = {node.attributes.dim("extent")}}; }

Factors dimension_factors(const Node& node) {
  node.attributes.dim("value");
  return {};
}

DType int64(const Node&) { return DType::kInt64; }

const Op kConstant{.name = "constant", .primitive = Primitive::kConstant, .arity = 0, .infer = constant_type};
const Op kIota{"iota", Primitive::kIota, 0, iota_factors, int64};
const Op kDimension{"dimension", Primitive::kDimension, 0, dimension_factors, int64};

}  // namespace

Family source_ops() { return {&kConstant, &kIota, &kDimension}; }

Value constant(Graph& graph, Tensor value) { return graph.add(kConstant, {}, {{"value", std::move(value)}}).result(); }

Value scalar(Graph& graph, DType dtype, double value) {
  return constant(graph, Tensor::of_floats(dtype, {}, {&value, 1}));
}

Value scalar_like(Value x, double value) { return scalar(x.graph(), x.dtype(), value); }

Value full(Graph& graph, const Type& type, double value) {
  return broadcast_to(scalar(graph, type.dtype, value), type.shape);
}

Value iota(Graph& graph, const Dim& extent) { return graph.add(kIota, {}, {{"extent", extent}}).result(); }
Value dimension(Graph& graph, const Dim& value) { return graph.add(kDimension, {}, {{"value", value}}).result(); }

Value coordinate(Graph& graph, const Shape& shape, std::int64_t axis) {
  Shape column(shape.size() - normalize_axis(axis, shape.size()), 1);
  column[0] = shape[shape.size() - column.size()];
  return broadcast_to(reshape(iota(graph, column[0]), column), shape);
}

Value dimensions(Graph& graph, const Shape& values) {
  if (is_static(values))
    return constant(graph, Tensor::of_integers(DType::kInt64, {std::ssize(values)}, to_ints(values)));
  Values elements;
  for (const Dim& value : values) elements.push_back(reshape(dimension(graph, value), {1}));
  return concat(elements, 0);
}

std::optional<double> uniform_value(Value x) {
  while (x->op->is_view()) x = x->operands[0];
  if (!x->is(Primitive::kConstant) || product(x.shape()) != 1) return std::nullopt;
  // A learnt exponent or scale must stay in the graph, whatever its value is now.
  if (const std::optional<WeightName> name = weight_name(x.node()); name && name->is_parameter && x.rank() == 0)
    return std::nullopt;
  return x->attributes.tensor("value").float_at(0);
}

}  // namespace kiln::ops
