// Gathers and scatters are each other's adjoints.
#include "autodiff/rules.h"
#include "autodiff/safe_indices.h"
#include "ops/ops.h"

namespace kiln::autodiff {
namespace {

using namespace ops;
using enum Function;

Values safe_indices(const Node& node, std::size_t first) {
  const Values operands = with_safe_indices(node.operands, first);
  return {operands.begin() + first, operands.end()};
}

Value zero_unless(Value condition, Value x) { return where(condition, x, scalar_like(x, 0)); }

/// Of several updates of one place, only the last has a gradient.
Values of_overwriting(Value gradient, Value updates, const Values& indices) {
  Graph& graph = gradient.graph();
  Value taken = gather(gradient, indices);
  if (const Shape& shape = indices[0].shape(); product(shape) != 1) {
    const Value order = reshape(iota(graph, product(shape)), shape);
    const Type places{DType::kInt64, {gradient.shape().begin(), gradient.shape().begin() + std::ssize(indices)}};
    const Value is_last = equal(gather(scatter(full(graph, places, 0), order, indices), indices), order);
    taken = zero_unless(expand_dims(is_last, axes_between(shape.size(), updates.rank())), taken);
  }
  return {scatter(gradient, full(graph, updates.type(), 0), indices), taken};
}

/// Those that tie have equal shares.
Values of_extremum(Value gradient, Value table, Value updates, Value y, const Values& indices) {
  const Value table_wins = equal(table, y);
  const Value update_wins = equal(updates, gather(y, indices));
  const Value before = cast(table_wins, y.dtype());
  const Value share = gradient / scatter(before, cast(update_wins, y.dtype()), indices, kAdd);
  const Value of_table = zero_unless(table_wins, share);
  return {of_table, zero_unless(update_wins, gather(share, indices))};
}

/// The other factors of an update are those that are not zero, unless one of them is.
Values of_product(Value gradient, Value table, Value updates, const Values& indices) {
  Graph& graph = gradient.graph();
  const Value is_zero = equal(updates, scalar_like(updates, 0));
  const Value own_zeros = cast(is_zero, DType::kInt32);
  const Value zeros = scatter(full(graph, {DType::kInt32, table.shape()}, 0), own_zeros, indices, kAdd);
  const Value factors = where(is_zero, scalar_like(updates, 1), updates);
  const Value others = gather(scatter(gradient * table, factors, indices, kMul), indices) / factors;
  const Value of_table = scatter(gradient, updates, indices, kMul);
  return {of_table, zero_unless(equal(gather(zeros, indices), own_zeros), others)};
}

}  // namespace

Value gather_rule(const Visit& visit) {
  const Values indices = safe_indices(visit.node, 1);
  return scatter(full(visit.graph(), visit.node.operands[0].type(), 0), visit.gradient(), indices, kAdd);
}

Values scatter_rule(const Visit& visit) {
  const auto [table, updates] = std::tie(visit.node.operands[0], visit.node.operands[1]);
  const Values indices = safe_indices(visit.node, 2);
  if (!visit.node.attributes.has("combiner")) return of_overwriting(visit.gradient(), updates, indices);
  switch (combiner_of(visit.node)) {
    case kAdd: return {visit.gradient(), gather(visit.gradient(), indices)};
    case kMul: return of_product(visit.gradient(), table, updates, indices);
    default: return of_extremum(visit.gradient(), table, updates, visit.node.result(), indices);
  }
}

}  // namespace kiln::autodiff
