#include "ops/map.h"

#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Factors map_factors(const Node& node) {
  Factors factors{.parallel = node.operands[0].shape()};
  for (const Value& operand : node.operands) {
    if (operand.shape() != factors.parallel) {
      fail("the operands of ", node.op->name, " have the shapes ", factors.parallel, " and ", operand.shape());
    }
    factors.operands.push_back(factors.result_index());
  }
  return factors;
}

DType map_dtype(const Node& node) {
  std::vector<DType> dtypes;
  for (const Value& operand : node.operands) dtypes.push_back(operand.dtype());
  const auto chosen = node.attributes.has("to") ? std::optional(node.attributes.dtype("to")) : std::nullopt;
  return result_type(*node.op->function, dtypes, chosen);
}

const Op& op_for(Function function) {
  static const std::vector<Op> table = [] {
    std::vector<Op> ops;
    for (const FunctionInfo& row : all_functions()) {
      ops.emplace_back(Op{row.name, Primitive::kMap, row.arity, map_factors, map_dtype}).function = row.function;
    }
    return ops;
  }();
  return table[static_cast<int>(function)];
}

}  // namespace

Family map_ops() {
  Family family;
  for (const FunctionInfo& row : all_functions()) family.push_back(&op_for(row.function));
  return family;
}

Value map(Function function, Values operands) {
  Shape shape;
  for (const Value& operand : operands) shape = broadcast_shapes(shape, operand.shape());
  for (Value& operand : operands) operand = broadcast_to(operand, shape);
  return emit(op_for(function), operands);
}

Value cast(Value x, DType to) { return x.dtype() == to ? x : emit(op_for(Function::kCast), {x}, {{"to", to}}); }
Value bitcast(Value x, DType to) { return x.dtype() == to ? x : emit(op_for(Function::kBitcast), {x}, {{"to", to}}); }

}  // namespace kiln::ops
