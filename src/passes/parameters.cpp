#include "passes/parameters.h"

#include <algorithm>

#include "ops/ops.h"
#include "ops/registry.h"
#include "passes/axes.h"
#include "reference/interpreter.h"

namespace kiln::passes {
namespace {

using namespace ops;

Value through_reshape(const Node& view, Value parameter) {
  const Shape& from = view.operands[0].shape();
  const Shape& to = view.types[0].shape;
  const auto groups = reshape_groups(from, to);
  if (!groups) return {};
  Shape before = parameter.shape();
  Shape after(to.size(), 1);
  for (const AxisGroup& group : *groups) {
    if (without_unit_axes(group.from, parameter.shape()).empty()) continue;
    for (const std::int64_t axis : group.from) before[axis] = from[axis];
    for (const std::int64_t axis : group.to) after[axis] = to[axis];
  }
  return reshape(broadcast_to(parameter, before), after);
}

Value through_slice(const Node& view, Value parameter) {
  for (const std::int64_t axis : without_unit_axes(all_axes(parameter.rank()), parameter.shape())) {
    parameter = slice_axis(parameter, axis, view.attributes.dims("starts")[axis], view.types[0].shape[axis],
                           view.attributes.integers("steps")[axis]);
  }
  return parameter;
}

}  // namespace

Value as_parameter(Value x, std::int64_t rank) {
  if (!x) return {};
  if (x->op->is_view()) {
    const Value compact = parameter_through(x.node(), as_parameter(x->operands[0], x->operands[0].rank()));
    if (compact && product(compact.shape()) != product(x.shape())) x = compact;
  }
  return reshape(x, product(x.shape()) == 1 ? Shape() : aligned(x.shape(), rank));
}

Value parameter_through(const Node& view, Value parameter) {
  if (parameter.rank() == 0) return parameter;
  const std::int64_t rank = view.result().rank();
  switch (view.op->primitive) {
    case Primitive::kTranspose: return redo(view, {parameter});
    case Primitive::kReshape: return through_reshape(view, parameter);
    case Primitive::kSlice: return through_slice(view, parameter);
    case Primitive::kBroadcast: return reshape(parameter, aligned(parameter.shape(), rank));
    default:
      if (!without_unit_axes(view.attributes.integers("axes"), parameter.shape()).empty()) return {};
      return expand_dims(parameter, axes_between(parameter.rank(), rank));
  }
}

Value parameter_of_result(Value parameter, const std::string& labels, const std::string& result) {
  if (parameter.rank() == 0) return parameter;
  Ints order = all_axes(parameter.rank());
  std::ranges::sort(order, {}, [&](std::int64_t axis) { return std::pair(result.find(labels[axis]), axis); });
  Shape shape(result.size(), 1);
  for (const std::int64_t axis : without_unit_axes(order, parameter.shape())) {
    const std::size_t place = result.find(labels[axis]);
    if (place == std::string::npos || shape[place] != 1) return {};
    shape[place] = parameter.dim(axis);
  }
  return reshape(transpose(parameter, order), shape);
}

Value redo(const Node& view, const Values& operands) { return emit(*view.op, operands, view.attributes); }

bool is_always(Value condition) {
  return evaluate(reduce(Function::kAnd, condition, all_axes(condition.rank()))).integer_at(0) != 0;
}

}  // namespace kiln::passes
