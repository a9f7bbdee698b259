#include "ops/joining.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

std::vector<Type> concat_type(const Node& node) {
  if (node.operands.empty()) fail("concat needs an operand");
  const std::int64_t axis = node.attributes.integer("axis");
  Type type = node.operands[0].type();
  if (axis < 0 || axis >= type.shape.size()) fail("there is no axis ", axis, " in ", type);
  Dim total;
  for (const Value& part : node.operands) {
    if (part.rank() == type.shape.size()) type.shape[axis] = part.dim(axis);
    if (part.type() != type) fail("cannot join ", node.operands[0].type(), " and ", part.type(), " along axis ", axis);
    total = total + part.dim(axis);
  }
  type.shape[axis] = total;
  return {type};
}

std::vector<Type> pad_type(const Node& node) {
  Type type = node.operands[0].type();
  const Shape& before = node.attributes.dims("before");
  const Shape& after = node.attributes.dims("after");
  if (node.operands[1].type() != Type{type.dtype, {}}) fail("cannot pad ", type, " with ", node.operands[1].type());
  if (before.size() != type.shape.size() || after.size() != type.shape.size()) {
    fail("padding ", type, " needs two amounts for each axis, not ", before, " and ", after);
  }
  for (std::size_t axis = 0; axis < before.size(); ++axis) {
    if (provably_at_most(min(before[axis], after[axis]), -1)) fail("cannot pad by ", before, " and ", after);
    type.shape[axis] = before[axis] + type.shape[axis] + after[axis];
  }
  return {type};
}

const Op kConcat{.name = "concat", .primitive = Primitive::kConcat, .infer = concat_type};
const Op kPad{.name = "pad", .primitive = Primitive::kPad, .arity = 2, .infer = pad_type};

}  // namespace

Family joining_ops() { return {&kConcat, &kPad}; }

Value concat(Values parts, std::int64_t axis) {
  if (parts.empty()) fail("concat needs an operand");
  axis = normalize_axis(axis, parts[0].rank());
  if (parts.size() == 1) return parts[0];
  Shape shape = parts[0].shape();
  for (Value& part : parts) {
    if (part.rank() == shape.size()) shape[axis] = part.dim(axis);
    part = require_shape(part, shape, {"cannot join ", parts[0].shape(), " and ", part.shape()});
  }
  return emit(kConcat, parts, {{"axis", axis}});
}

Value pad(Value x, Value fill, const Shape& before, const Shape& after) {
  if (before == Shape(x.rank(), 0) && after == before) return x;
  for (const Shape& amounts : {before, after}) {
    for (const Dim& amount : amounts) require(x.graph(), min(amount, 0), {"cannot pad by ", before, " and ", after});
  }
  return emit(kPad, {x, fill}, {{"before", before}, {"after", after}});
}

}  // namespace kiln::ops
