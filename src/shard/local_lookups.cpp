#include "ops/collectives.h"
#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/requirements.h"
#include "shard/lookups.h"

namespace kiln::shard {
namespace {

using namespace ops;

Value shifted(Value indices, const Dim& by) { return by == 0 ? indices : indices + dimension(indices.graph(), by); }

/// Counted from the start. No device sees the whole table, so none would find an index to be out of range.
Value checked(Value indices, const Dim& rows) {
  require_within(indices, -rows, rows - 1, "index");
  return where(less(indices, scalar_like(indices, 0)), shifted(indices, rows), indices);
}

/// The indices into a device's part of a table.
struct Places {
  Values indices;
  /// Which of them are within it. Null if all are.
  Value inside;
};

Places places_in(const Local& local, std::size_t table, const Values& indices, std::size_t index_factors) {
  Places places;
  const Box held = local.operand_box(table);
  for (std::size_t axis = 0; axis < indices.size(); ++axis) {
    const Reach& reach = local.rule.operands[table][axis];
    const bool is_shared_out = reach.factor >= static_cast<int>(index_factors) && local.is_cut(reach.factor);
    const Value index =
        shifted(is_shared_out ? checked(indices[axis], reach.extent) : indices[axis], -held[axis].start);
    places.indices.push_back(index);
    if (!is_shared_out) continue;
    const Value from_start = less_equal(scalar_like(index, 0), index);
    const Value inside = map(Function::kAnd, {from_start, less(index, dimension(local.graph, held[axis].extent()))});
    places.inside = places.inside ? map(Function::kAnd, {places.inside, inside}) : inside;
  }
  return places;
}

/// `x`, with its first `axes` axes as one.
Value as_rows(Value x, std::int64_t axes) {
  Shape shape(x.shape().begin() + axes, x.shape().end());
  shape.insert(shape.begin(), product({x.shape().begin(), x.shape().begin() + axes}));
  return reshape(x, shape);
}

/// Sends each of `values` to the owner of its row, who gets the row's place in its own part as the key.
Delivery to_owners(const Local& local, Value indices, Value values) {
  const int number = local.rule.route.value().rows;
  const Factor& rows = local.rule.factors[number];
  const std::int64_t owners = local.owners.size();
  const std::int64_t blocks = rows.blocks_for(owners).value();
  const auto integer = [&](std::int64_t n) { return dimension(local.graph, n); };
  const Value keys = checked(flattened(indices), rows.extent);
  // The last part that starts at or before the key's block.
  const Value block = keys / integer(rows.extent.value() / blocks);
  const Value owner = shifted(block * integer(owners), owners - 1) / integer(blocks);
  Delivery delivery = deliver(owner, local.owners, keys, values);
  delivery.keys = shifted(delivery.keys, -local.part[number].start);
  return delivery;
}

Value fetch_rows(const Local& local) {
  const Value indices = local.operands[1];
  const Delivery asked = to_owners(local, indices, iota(local.graph, product(indices.shape())));
  const Delivery answer = deliver(asked.origins, local.owners, asked.values, gather(local.operands[0], {asked.keys}));
  Type type = answer.values.type();
  type.shape[0] = product(indices.shape());
  return reshape(scatter(full(local.graph, type, 0), answer.values, {answer.keys}), extents_of(local.result_box()));
}

/// The updates that are for this device's part of a table, and then their indices.
std::pair<Value, Values> own_updates(const Local& local, std::size_t table, Value updates, const Values& indices) {
  const std::int64_t rank = indices[0].rank();
  if (!local.owners.empty()) {
    const Delivery delivery = to_owners(local, indices[0], as_rows(updates, rank));
    return {delivery.values, {delivery.keys}};
  }
  Places places = places_in(local, table, indices, rank);
  if (!places.inside) return {updates, places.indices};
  const Value chosen = compact(flattened(places.inside));
  for (Value& index : places.indices) index = gather(flattened(index), {chosen});
  return {gather(as_rows(updates, rank), {chosen}), places.indices};
}

}  // namespace

Value local_gather(const Local& local) {
  if (!local.owners.empty()) return fetch_rows(local);
  const Values indices(local.operands.begin() + 1, local.operands.end());
  Places places = places_in(local, 0, indices, indices[0].rank());
  if (!places.inside) return gather(local.operands[0], places.indices);
  for (Value& index : places.indices) index = where(places.inside, index, scalar_like(index, 0));
  const Value found = gather(local.operands[0], places.indices);
  const Value inside = expand_dims(places.inside, axes_between(places.inside.rank(), found.rank()));
  return where(inside, found, scalar_like(found, 0));
}

Value local_scatter(const Local& local) {
  const auto [updates, indices] =
      own_updates(local, 0, local.operands[1], {local.operands.begin() + 2, local.operands.end()});
  Value table = local.operands[0];
  if (!local.node.attributes.has("combiner")) return scatter(table, updates, indices);
  const Function combiner = combiner_of(local.node);
  // What the table held goes into the first of the partial results alone.
  for (std::size_t i = 0; local.is_partial() && i < local.part.size(); ++i) {
    if (local.rule.factors[i].kind == Factor::Kind::kReduced && local.part[i].start != 0)
      table = broadcast_to(constant(local.graph, identity_of(combiner, table.dtype())), table.shape());
  }
  return scatter(table, updates, indices, combiner);
}

Values local_row_update(const Local& local) {
  const auto [values, rows] = own_updates(local, 2, local.operands[1], {local.operands[0]});
  Values operands = local.operands;
  operands[0] = rows[0];
  operands[1] = values;
  return local.graph.add_like(local.node, operands).results();
}

}  // namespace kiln::shard
