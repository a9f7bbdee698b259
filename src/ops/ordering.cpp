#include "ops/ordering.h"

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/lookups.h"
#include "ops/map.h"
#include "ops/requirements.h"
#include "ops/views.h"
#include "support/text.h"

namespace kiln::ops {

Value top_positions(Value x, std::int64_t axis, const Dim& k, bool largest) {
  Graph& graph = x.graph();
  require(graph, max(k - x.dim(axis), 0), {"cannot take the top ", k, cat(" along axis ", axis, " of "), x.shape()});
  x = move_axis(x, axis, -1);
  Shape shape(x.shape().begin(), x.shape().end() - 1);
  const Dim rows = product(shape);
  const Values operands{reshape(x, {rows, x.dim(-1)}), dimension(graph, k), scalar(graph, DType::kBool, largest)};
  shape.push_back(k);
  return move_axis(reshape(external("top_k", operands, {{DType::kInt64, {rows, k}}}, {})[0], shape), -1, axis);
}

Value take_along(Value x, Value positions, std::int64_t axis) { return gather(x, element_indices(x, positions, axis)); }

Value reverse_prefixes(Value x, Value lengths) {
  lengths = require_shape(cast(lengths, DType::kInt64), {x.dim(1)},
                          {"expected a length for each of ", x.dim(1), " sequences, not ", lengths.shape()});
  require_within(lengths, 0, x.dim(0), "length");
  const Value time = expand_dims(iota(x.graph(), x.dim(0)), {1});
  return gather(x, {where(less(time, lengths), lengths - 1 - time, time), iota(x.graph(), x.dim(1))});
}

Values unique_in_order(Value x) {
  const Values sorted = unique(x);
  const Value first = sorted[1];
  const Value order = top_positions(first, 0, first.dim(0), false);
  const Value places = scatter(order, iota(x.graph(), first.dim(0)), {order});
  return {gather(sorted[0], {order}), gather(first, {order}), gather(places, {sorted[2]}), gather(sorted[3], {order})};
}

}  // namespace kiln::ops
