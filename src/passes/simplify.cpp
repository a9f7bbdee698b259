// Each rule takes a value whose operands are simplified already, and gives a simpler equal one, or none.
#include "passes/simplify.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ops/ops.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "support/error.h"

namespace kiln::passes {
namespace {

// Views

/// The operand of the operand of `x`, for a rule that puts one node in the place of those two.
Value absorb_operand(Value x) {
  merge_next_origins(x.node(), x->operands[0].node());
  return x->operands[0]->operands[0];
}

/// Whether `x` is a broadcast of one element.
bool is_uniform(Value x) { return x->is(Primitive::kBroadcast) && product(x->operands[0].shape()) == 1; }

/// `x`, which is uniform, in another shape.
Value uniform_as(Value x, const Shape& shape) { return ops::broadcast_to(ops::reshape(x->operands[0], {}), shape); }

Value view_of_uniform(Value x) {
  if (!is_uniform(x->operands[0])) return {};
  merge_next_origins(x.node(), x->operands[0].node());
  return uniform_as(x->operands[0], x.shape());
}

Value merge_reshapes(Value x) {
  const Value inner = x->operands[0];
  if (inner.shape() == x.shape()) return inner;
  if (!inner->is(Primitive::kReshape) || product(inner->operands[0].shape()) != product(x.shape())) return {};
  return ops::reshape(absorb_operand(x), x.shape());
}

Value reshape_before_broadcast(Value x) {
  const Value inner = x->operands[0];
  if (!is_plain_broadcast(inner)) return {};
  const auto groups = reshape_groups(inner.shape(), x.shape());
  if (!groups) return {};
  const Shape source = aligned(inner->operands[0].shape(), inner.rank());
  Shape shape(x.rank(), 1);
  for (const auto& [from, to] : *groups) {
    const Ints varying = without_unit_axes(from, source);
    if (varying.empty()) continue;
    if (varying != from) return {};
    for (const std::int64_t axis : to) shape[axis] = x.dim(axis);
  }
  return ops::broadcast_to(ops::reshape(absorb_operand(x), shape), x.shape());
}

/// A transpose between two reshapes can come first, if the earlier reshape splits no axis.
Value merge_reshapes_round_transpose(Value x) {
  const Value transpose = x->operands[0];
  if (!transpose->is(Primitive::kTranspose) || !transpose->operands[0]->is(Primitive::kReshape)) return {};
  const Value merged = transpose->operands[0];
  const Value source = merged->operands[0];
  const auto groups = reshape_groups(source.shape(), merged.shape());
  if (!groups) return {};
  std::vector<Ints> parts(merged.rank());
  for (const auto& [from, to] : *groups) {
    if (to.size() != 1) return {};
    parts[to[0]] = from;
  }
  Ints order;
  for (const Ints& axes : ops::permuted(parts, transpose->attributes.integers("permutation"))) {
    order.insert(order.end(), axes.begin(), axes.end());
  }
  merge_next_origins(merged.node(), transpose.node());
  return x.graph().add_like(x.node(), {ops::transpose(source, around_unit_axes(source.shape(), order))}).result();
}

Value merge_transposes(Value x) {
  const Value inner = x->operands[0];
  const Ints permutation = x->attributes.integers("permutation");
  if (std::ranges::is_sorted(permutation)) return inner;
  if (!inner->is(Primitive::kTranspose) && !inner->is(Primitive::kBroadcast)) return {};
  merge_next_origins(x.node(), inner.node());
  return transposed(inner, permutation);
}

Value merge_broadcasts(Value x) {
  const Value inner = x->operands[0];
  if (inner.shape() == x.shape()) return inner;
  if (!is_plain_broadcast(x)) return {};
  const bool only_prepends_axes = inner->is(Primitive::kReshape) && inner->operands[0].rank() < inner.rank() &&
                                  aligned(inner->operands[0].shape(), inner.rank()) == inner.shape();
  return only_prepends_axes || is_plain_broadcast(inner) ? ops::broadcast_to(absorb_operand(x), x.shape()) : Value();
}

Value merge_slices(Value x) {
  const Value inner = x->operands[0];
  Shape starts = x->attributes.dims("starts");
  Shape steps = x->attributes.dims("steps");
  if (inner.shape() == x.shape() && starts == Shape(x.rank(), 0) && steps == Shape(x.rank(), 1)) return inner;
  if (!inner->is(Primitive::kSlice)) return {};
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& inner_step = inner->attributes.dims("steps")[axis];
    starts[axis] = inner->attributes.dims("starts")[axis] + starts[axis] * inner_step;
    steps[axis] = steps[axis] * inner_step;
  }
  return ops::slice(absorb_operand(x), starts, to_ints(steps), x.shape());
}

Value slice_before_broadcast(Value x) {
  const Value inner = x->operands[0];
  if (!is_plain_broadcast(inner)) return {};
  const Value source = absorb_operand(x);
  Shape starts(source.rank(), 0);
  Ints steps(source.rank(), 1);
  Shape shape = source.shape();
  for (const std::int64_t axis : without_unit_axes(all_axes(source.rank()), source.shape())) {
    const std::int64_t outer = axis + x.rank() - source.rank();
    starts[axis] = x->attributes.dims("starts")[outer];
    steps[axis] = x->attributes.dims("steps")[outer].value();
    shape[axis] = x.dim(outer);
  }
  return ops::broadcast_to(ops::slice(source, starts, steps, shape), x.shape());
}

// Pads and concats

Value merge_pads(Value x) {
  const Value inner = x->operands[0];
  const Value fill = x->operands[1];
  if (inner.shape() == x.shape()) return inner;
  if (!inner->is(Primitive::kPad)) return {};
  const Tensor* mine = small_constant(fill);
  const Tensor* theirs = small_constant(inner->operands[1]);
  if (fill != inner->operands[1] && !(mine && theirs && *mine == *theirs)) return {};
  const auto total = [&](const char* side) {
    Shape amounts = x->attributes.dims(side);
    std::ranges::transform(amounts, inner->attributes.dims(side), amounts.begin(), std::plus());
    return amounts;
  };
  return ops::pad(absorb_operand(x), fill, total("before"), total("after"));
}

Value slice_of_one_part(Value x) {
  const Value whole = x->operands[0];
  if (!whole->is(Primitive::kConcat)) return {};
  const std::int64_t axis = whole->attributes.integer("axis");
  const Ints steps = x->attributes.integers("steps");
  Shape starts = x->attributes.dims("starts");
  for (const Value& part : whole->operands) {
    const auto within = [&](const Dim& i) { return provably_at_most(0, i) && provably_at_most(i + 1, part.dim(axis)); };
    if (within(starts[axis]) && within(starts[axis] + (x.dim(axis) - 1) * steps[axis])) {
      return ops::slice(part, starts, steps, x.shape());
    }
    starts[axis] = starts[axis] - part.dim(axis);
  }
  return {};
}

Value drop_empty_parts(Value x) {
  const std::int64_t axis = x->attributes.integer("axis");
  Values parts = x->operands;
  std::erase_if(parts, [&](Value part) { return part.dim(axis) == 0; });
  if (parts.empty()) return x->operands[0];
  return parts.size() == 1 || parts != x->operands ? ops::concat(parts, axis) : Value();
}

// Maps

/// Whether `x op operand` is `x` for every `x`, both zeros included.
bool is_neutral(Function op, Value operand) {
  const std::optional<double> value = ops::uniform_value(operand);
  if (!value) return false;
  switch (op) {
    case Function::kAdd: return *value == 0 && (std::signbit(*value) || !is_float(operand.dtype()));
    case Function::kSub: return *value == 0 && !std::signbit(*value);
    case Function::kMul:
    case Function::kDiv:
    case Function::kPow: return *value == 1;
    case Function::kAnd: return operand.dtype() == DType::kBool && *value == 1;
    case Function::kOr: return *value == 0;
    default: return false;
  }
}

Value drop_neutral_operand(Value x) {
  if (x->operands.size() != 2) return {};
  if (is_neutral(*x->op->function, x->operands[1])) return x->operands[0];
  const bool commutes = x->is(Function::kAdd) || x->is(Function::kMul) || x->is(Function::kAnd) || x->is(Function::kOr);
  return commutes && is_neutral(*x->op->function, x->operands[0]) ? x->operands[1] : Value();
}

Value cancel_negations(Value x) {
  const bool negates = x->is(Function::kNeg) || x->is(Function::kNot);
  return negates && x->operands[0]->op == x->op ? x->operands[0]->operands[0] : Value();
}

Value power_as_product(Value x) {
  if (!x->is(Function::kPow)) return {};
  const Value base = x->operands[0];
  const std::optional<double> exponent = ops::uniform_value(x->operands[1]);
  if (exponent == 2) return base * base;
  return exponent == 3 ? base * base * base : Value();
}

Value division_as_product(Value x) {
  // Up to this power, both 2^n and 2^-n are normal numbers in every float type. A denormal would be flushed to zero.
  constexpr int kLargestExponent = 14;
  if (!x->is(Function::kDiv) || !is_float(x.dtype())) return {};
  const double divisor = ops::uniform_value(x->operands[1]).value_or(0);
  int exponent = 0;
  if (std::abs(std::frexp(divisor, &exponent)) != 0.5 || std::abs(exponent - 1) > kLargestExponent) return {};
  return x->operands[0] * (1 / divisor);
}

/// These two never magnify the error of their operand, and have more of their own than a reciprocal adds.
Value quotient_of_curve_as_product(Value x) {
  if ((!x->is(Function::kErf) && !x->is(Function::kTanh)) || x.dtype() != DType::kFloat32) return {};
  const Value quotient = x->operands[0];
  const double divisor = quotient->is(Function::kDiv) ? ops::uniform_value(quotient->operands[1]).value_or(0) : 0;
  if (!std::isnormal(static_cast<float>(divisor)) || !std::isnormal(static_cast<float>(1 / divisor))) return {};
  return ops::map(*x->op->function, {absorb_operand(x) * (1 / divisor)});
}

Value decide_select(Value x) {
  if (!x->is(Function::kSelect)) return {};
  if (x->operands[1] == x->operands[2]) return x->operands[1];
  const std::optional<double> condition = ops::uniform_value(x->operands[0]);
  return condition ? x->operands[*condition != 0 ? 1 : 2] : Value();
}

Value swap_negated_select(Value x) {
  if (!x->is(Function::kSelect) || !x->operands[0]->is(Function::kNot)) return {};
  return ops::where(absorb_operand(x), x->operands[2], x->operands[1]);
}

/// Whether `to` has every value of `from`.
bool is_lossless(DType from, DType to) {
  // It has no zero, and a wider range than float16.
  if (from == DType::kFloat8E8M0Fnu || to == DType::kFloat8E8M0Fnu) return from == to;
  if (from == to || from == DType::kBool) return true;
  if (size_of(to) <= size_of(from)) return false;
  // At least half the bits of any float are digits of its significand.
  return is_float(to) || (is_integer(from) && (is_unsigned_integer(from) || is_signed_integer(to)));
}

Value merge_casts(Value x) {
  if (!x->is(Function::kCast)) return {};
  const Value inner = x->operands[0];
  if (inner.dtype() == x.dtype()) return inner;
  if (!inner->is(Function::kCast)) return {};
  const DType from = inner->operands[0].dtype();
  // An integer that does not fit wraps, but by way of a float it saturates.
  const bool saturates = is_integer(from) && is_float(inner.dtype()) && is_integer(x.dtype());
  if (!is_lossless(from, inner.dtype()) || (saturates && !is_lossless(from, x.dtype()))) return {};
  return ops::cast(absorb_operand(x), x.dtype());
}

Value map_before_broadcast(Value x) {
  if (!std::ranges::all_of(x->operands, is_plain_broadcast)) return {};
  Shape shape;
  for (const Value& operand : x->operands) shape = ops::broadcast_shapes(shape, operand->operands[0].shape());
  if (shape == x.shape()) return {};
  Values operands;
  for (const Value& operand : x->operands) operands.push_back(ops::broadcast_to(operand->operands[0], shape));
  return ops::broadcast_to(x.graph().add_like(x.node(), operands).result(), x.shape());
}

Value map_before_reshape(Value x) {
  const auto first = std::ranges::find_if_not(x->operands, is_uniform);
  if (first == x->operands.end() || !(*first)->is(Primitive::kReshape)) return {};
  const Shape& shape = (*first)->operands[0].shape();
  // Maps are vectorised along their last axis, which must not get shorter.
  const auto row = [](const Shape& extents) { return extents.empty() ? 1 : extents.back(); };
  if (row(x.shape()) != 1 && !provably_at_most(row(x.shape()), row(shape))) return {};

  const auto suits = [&](Value operand) {
    return is_uniform(operand) || (operand->is(Primitive::kReshape) && operand->operands[0].shape() == shape);
  };
  if (!std::ranges::all_of(x->operands, suits)) return {};
  Values operands;
  for (const Value& operand : x->operands) {
    operands.push_back(is_uniform(operand) ? uniform_as(operand, shape) : operand->operands[0]);
  }
  return x.graph().add_like(first->node(), {x.graph().add_like(x.node(), operands).result()}).result();
}

// Gathers

/// Integers that, in row-major order, go up in equal steps.
struct Progression {
  Dim start;
  std::int64_t step;
};

std::optional<Progression> progression_of(const Tensor& values) {
  if (values.size() == 0) return std::nullopt;
  const Dim start = values.integer_at(0);
  const Dim step = values.size() > 1 ? values.integer_at(1) - start : 0;
  for (std::int64_t i = 2; i < values.size(); ++i) {
    if (start + step * i != values.integer_at(i)) return std::nullopt;
  }
  return Progression{start, step.value()};
}

std::optional<Progression> progression_of(Value x) {
  if (const Tensor* values = small_constant(x)) return progression_of(*values);
  if (x->is(Primitive::kIota)) return Progression{0, 1};
  if (x->is(Primitive::kDimension)) return Progression{x->attributes.dim("value"), 0};
  if (x->is(Primitive::kReshape)) return progression_of(x->operands[0]);
  if (!x->is(Primitive::kSlice)) return std::nullopt;

  const Value whole = x->operands[0];
  const Ints axes = without_unit_axes(all_axes(whole.rank()), whole.shape());
  const std::optional<Progression> all = axes.size() == 1 ? progression_of(whole) : std::nullopt;
  if (!all) return std::nullopt;
  return Progression{all->start + x->attributes.dims("starts")[axes[0]] * all->step,
                     (x->attributes.dims("steps")[axes[0]] * all->step).value()};
}

/// The first of `rows`, which all have one sign, to fall outside an axis of `extent`, if any does.
Dim first_outside(const Progression& rows, bool from_end, const Dim& extent) {
  const std::int64_t outward = from_end ? -rows.step : rows.step;
  if (outward <= 0) return rows.start;
  const Dim room = from_end ? extent + rows.start + 1 : extent - rows.start;
  return rows.start + max(ceil_div(room, outward), 0) * rows.step;
}

Value gather_as_slice(Value x) {
  if (x->operands.size() != 2) return {};
  const Value table = x->operands[0];
  const bool repeated = is_plain_broadcast(x->operands[1]);
  const Value indices = repeated ? x->operands[1]->operands[0] : x->operands[1];
  const std::optional<Progression> rows = progression_of(indices);
  if (!rows) return {};

  Shape shape = rows->step == 0 ? Shape(indices.rank(), 1) : indices.shape();
  const Dim count = product(shape);
  const Dim last = rows->start + (count - 1) * rows->step;
  const Dim lowest = rows->step < 0 ? last : rows->start;
  const Dim highest = rows->step < 0 ? rows->start : last;
  const bool from_end = !provably_at_most(0, lowest);
  if (from_end && !provably_at_most(highest, -1)) return {};
  const Dim offset = from_end ? table.dim(0) : 0;

  // A slice trusts its range, so the gather's test becomes a check. With no indices at all, the gather has none.
  const Dim outside = min(lowest + offset, 0) + min(table.dim(0) - 1 - highest - offset, 0);
  if (outside != 0 && count != product(x->operands[1].shape())) return {};
  ops::require(
      x.graph(), outside * min(count, 1),
      {"the index ", first_outside(*rows, from_end, table.dim(0)), " is out of range for an axis of ", table.dim(0)});

  shape.insert(shape.end(), table.shape().begin() + 1, table.shape().end());
  const Value slice = ops::slice_axis(table, 0, rows->start + offset, count, rows->step == 0 ? 1 : rows->step);
  return ops::broadcast_to(ops::reshape(slice, shape), x.shape());
}

// Applying the rules

struct Rule {
  Primitive primitive;
  Value (*apply)(Value);
};

constexpr Rule kRules[] = {
    {Primitive::kReshape, merge_reshapes},
    {Primitive::kReshape, view_of_uniform},
    {Primitive::kReshape, reshape_before_broadcast},
    {Primitive::kReshape, merge_reshapes_round_transpose},
    {Primitive::kTranspose, merge_transposes},
    {Primitive::kBroadcast, merge_broadcasts},
    {Primitive::kSlice, merge_slices},
    {Primitive::kSlice, slice_before_broadcast},
    {Primitive::kSlice, slice_of_one_part},
    {Primitive::kWindow, view_of_uniform},
    {Primitive::kPad, merge_pads},
    {Primitive::kConcat, drop_empty_parts},
    {Primitive::kMap, drop_neutral_operand},
    {Primitive::kMap, cancel_negations},
    {Primitive::kMap, power_as_product},
    {Primitive::kMap, division_as_product},
    {Primitive::kMap, quotient_of_curve_as_product},
    {Primitive::kMap, decide_select},
    {Primitive::kMap, swap_negated_select},
    {Primitive::kMap, merge_casts},
    {Primitive::kMap, map_before_broadcast},
    {Primitive::kMap, map_before_reshape},
    {Primitive::kGather, gather_as_slice},
};

/// What the first rule that applies makes of `x`.
Value apply_a_rule(Value x) {
  for (const auto& [primitive, apply] : kRules) {
    if (!x->is(primitive)) continue;
    try {
      if (const Value simpler = apply(x)) return simpler;
    } catch (const Error&) {
      return {};  // it has come out that `x` cannot be computed, which only a run that gets here may complain of
    }
  }
  return {};
}

/// Simplifies `x`, and in turn what the rules build. `done` holds the answers so far.
Value simplified(Value x, std::map<Value, Value>& done) {
  if (const auto found = done.find(x); found != done.end()) return found->second;
  Values operands = x->operands;
  for (Value& operand : operands) operand = simplified(operand, done);
  x.graph().set_origins(x->origins);
  const Value next =
      operands == x->operands ? apply_a_rule(x) : x.graph().add_like(x.node(), operands).result(x.index());
  return done[x] = next ? simplified(next, done) : x;
}

}  // namespace

Graph simplify(const Graph& graph) {
  std::map<Value, Value> done;
  return pruned(rewrite(graph, simplify, [&](Rewriter& rewriter, const Node& node) {
    Values results = rewriter.copy(node).results();
    for (Value& result : results) result = simplified(result, done);
    return results;
  }));
}

}  // namespace kiln::passes
