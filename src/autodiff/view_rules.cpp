// The adjoints of views, pads and concats.
#include <algorithm>

#include "autodiff/rules.h"
#include "ops/ops.h"
#include "ops/rearranging.h"
#include "ops/spacing.h"
#include "passes/axes.h"

namespace kiln::autodiff {
namespace {

using namespace ops;

Value of_broadcast(Value gradient, const Shape& from) {
  const Shape own = passes::aligned(from, gradient.rank());
  Shape parts;
  Ints repeated;
  for (std::int64_t axis = 0; axis < gradient.rank(); ++axis) {
    const Dim& extent = gradient.dim(axis);
    if (own[axis] != extent) {
      repeated.push_back(parts.size());
      // Where only a run tells whether the axis repeats, there are that many copies, or one.
      parts.push_back(floor_div(extent, max(own[axis], 1)));
    }
    if (own[axis] != 1 || extent == 1) parts.push_back(own[axis]);
  }
  return reshape(sum(reshape(gradient, parts), repeated), from);
}

Value of_slice(Value gradient, const Node& slice) {
  const Value zero = scalar_like(gradient, 0);
  const Shape& whole = slice.operands[0].shape();
  Shape before = slice.attributes.dims("starts");
  Ints steps = slice.attributes.integers("steps");
  for (std::int64_t axis = 0; axis < gradient.rank(); ++axis) {
    if (steps[axis] > 0) continue;
    before[axis] = before[axis] + (gradient.dim(axis) - 1) * steps[axis];
    gradient = flip(gradient, {axis});
    steps[axis] = -steps[axis];
  }
  if (steps != Ints(steps.size(), 1)) gradient = spread_apart(gradient, steps, zero);
  Shape after;
  for (std::int64_t axis = 0; axis < gradient.rank(); ++axis) {
    const Dim room = whole[axis] - gradient.dim(axis);
    // An empty slice may start anywhere.
    if (!provably_at_most(1, gradient.dim(axis))) before[axis] = max(min(before[axis], room), 0);
    after.push_back(room - before[axis]);
  }
  return pad(gradient, zero, before, after);
}

/// The axes that slide go first, so that each place in each window adds a whole row.
Value of_window(Value gradient, const Node& window) {
  Graph& graph = gradient.graph();
  const Value x = window.operands[0];
  Ints order;
  for (const std::int64_t axis : window.attributes.integers("axes")) order.push_back(normalize_axis(axis, x.rank()));
  const std::int64_t count = std::ssize(order);
  if (count == 0) return gradient;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  Ints with_taps = order;
  const Ints taps = axes_between(x.rank(), gradient.rank());
  with_taps.insert(with_taps.begin() + count, taps.begin(), taps.end());
  const Value updates = transpose(gradient, with_taps);

  const Shape leading(updates.shape().begin(), updates.shape().begin() + 2 * count);
  Values places;
  for (std::int64_t i = 0; i < count; ++i) {
    const Value start = coordinate(graph, leading, i) * window.attributes.integers("strides")[i];
    places.push_back(start + coordinate(graph, leading, count + i) * window.attributes.integers("dilations")[i]);
  }
  const Value zeros = full(graph, {x.dtype(), permuted(x.shape(), order)}, 0);
  return transpose(scatter(zeros, updates, places, Function::kAdd), inverse_permutation(order));
}

}  // namespace

Value view_rule(const Visit& visit) {
  const Node& node = visit.node;
  switch (node.op->primitive) {
    case Primitive::kTranspose:
      return transpose(visit.gradient(), inverse_permutation(node.attributes.integers("permutation")));
    case Primitive::kBroadcast: return of_broadcast(visit.gradient(), node.operands[0].shape());
    case Primitive::kSlice: return of_slice(visit.gradient(), node);
    case Primitive::kWindow: return of_window(visit.gradient(), node);
    default: return reshape(visit.gradient(), node.operands[0].shape());
  }
}

Values pad_rule(const Visit& visit) {
  const Value x = visit.node.operands[0];
  const Shape& before = visit.node.attributes.dims("before");
  const Value inside = slice(visit.gradient(), before, Ints(x.rank(), 1), x.shape());
  if (!visit.wanted[1]) return {inside};
  const Value no = full(visit.graph(), {DType::kBool, x.shape()}, 0);
  const Value is_margin = pad(no, scalar_like(no, 1), before, visit.node.attributes.dims("after"));
  return {inside, sum(where(is_margin, visit.gradient(), scalar_like(x, 0)), axes_between(0, x.rank()))};
}

Values concat_rule(const Visit& visit) {
  const std::int64_t axis = visit.node.attributes.integer("axis");
  Values parts;
  Dim start = 0;
  for (const Value& operand : visit.node.operands) {
    parts.push_back(slice_axis(visit.gradient(), axis, start, operand.dim(axis)));
    start = start + operand.dim(axis);
  }
  return parts;
}

}  // namespace kiln::autodiff
