#include "ops/indexing.h"

#include <numeric>
#include <span>

#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// The type of what `indices` select from `table`.
Type selected_type(Value table, std::span<const Value> indices) {
  if (indices.empty() || indices.size() > table.rank()) {
    fail("cannot index ", table.shape(), " along ", indices.size(), " axes");
  }
  const Type expected{DType::kInt64, indices[0].shape()};
  for (const Value& index : indices) {
    if (index.type() != expected) fail("indices must be ", expected, ", not ", index.type());
  }
  Type type{table.dtype(), expected.shape};
  type.shape.insert(type.shape.end(), table.shape().begin() + indices.size(), table.shape().end());
  return type;
}

std::vector<Type> gather_type(const Node& node) {
  if (node.operands.empty()) fail("gather needs a table");
  return {selected_type(node.operands[0], std::span(node.operands).subspan(1))};
}

std::vector<Type> scatter_type(const Node& node) {
  if (node.operands.size() < 2) fail("scatter needs a table and updates");
  const Type expected = selected_type(node.operands[0], std::span(node.operands).subspan(2));
  if (node.operands[1].type() != expected) fail("the updates must be ", expected, ", not ", node.operands[1].type());
  if (node.attributes.has("combiner")) identity_of(combiner_of(node), expected.dtype);
  return {node.operands[0].type()};
}

std::vector<Type> compact_type(const Node& node) {
  const Value mask = node.operands[0];
  if (mask.dtype() != DType::kBool || mask.rank() != 1) fail("compact takes a bool vector, not ", mask.type());
  if (node.defined_symbols().size() != 1) fail("compact must define one symbol");
  return {{DType::kInt64, node.defined_symbols()}};
}

const Op kGather{.name = "gather", .primitive = Primitive::kGather, .infer = gather_type};
const Op kScatter{.name = "scatter", .primitive = Primitive::kScatter, .infer = scatter_type};
const Op kCompact{.name = "compact", .primitive = Primitive::kCompact, .arity = 1, .infer = compact_type};

Values conformed(Values indices) {
  Shape shape;
  for (const Value& index : indices) {
    if (!is_integer(index.dtype())) fail("indices must be integers, not ", index.dtype());
    shape = broadcast_shapes(shape, index.shape());
  }
  for (Value& index : indices) index = broadcast_to(cast(index, DType::kInt64), shape);
  return indices;
}

}  // namespace

Family indexing_ops() { return {&kGather, &kScatter, &kCompact}; }

Value gather(Value table, Values indices) {
  Values operands = conformed(std::move(indices));
  operands.insert(operands.begin(), table);
  return emit(kGather, operands);
}

Value take(Value table, Value indices, std::int64_t axis) {
  axis = normalize_axis(axis, table.rank());
  const Value gathered = gather(move_axis(table, axis, 0), {indices});
  Ints permutation(gathered.rank());
  std::iota(permutation.begin(), permutation.end(), 0);
  const auto first = permutation.begin();
  std::rotate(first, first + indices.rank(), first + indices.rank() + axis);
  return transpose(gathered, permutation);
}

Value scatter(Value table, Value updates, Values indices, std::optional<Function> combiner) {
  Values operands = conformed(std::move(indices));
  const Shape shape = selected_type(table, operands).shape;
  updates = require_shape(updates, shape, {"the updates must have the shape ", shape, ", not ", updates.shape()});
  operands.insert(operands.begin(), {table, updates});
  return emit(kScatter, operands, combiner ? Attributes{{"combiner", to_string(*combiner)}} : Attributes{});
}

Value compact(Value mask) { return emit(kCompact, {mask}, {{"defines", Shape{mask.graph().fresh_symbol("count")}}}); }

}  // namespace kiln::ops
