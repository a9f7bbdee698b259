#include "ops/scans.h"

#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"
#include "support/text.h"

namespace kiln::ops {

Value arg_extremum(Function min_or_max, Value x, std::int64_t axis, bool last) {
  Graph& graph = x.graph();
  require(graph, min(x.dim(axis) - 1, 0), {cat("there is no extreme element along axis ", axis, " of "), x.shape()});
  const Value found = map(Function::kOr, {equal(x, reduce(min_or_max, x, {axis}, kKeepDims)), is_nan(x)});
  const Value none = dimension(graph, last ? -1 : x.dim(axis));
  const Value candidates = where(found, coordinate(graph, x.shape(), axis), none);
  return reduce(last ? Function::kMax : Function::kMin, candidates, {axis}, kKeepDims);
}

Value cumulative(Function combiner, Value x, std::int64_t axis, const Scanning& scanning) {
  Graph& graph = x.graph();
  axis = normalize_axis(axis, x.rank());
  Shape pairs(x.rank() - axis + 1, 1);
  pairs[0] = pairs[1] = x.dim(axis);
  const Value earlier = coordinate(graph, pairs, scanning.reverse ? 0 : 1);
  const Value later = coordinate(graph, pairs, scanning.reverse ? 1 : 0);
  const Value counts = scanning.exclusive ? less(earlier, later) : less_equal(earlier, later);
  const Value identity = constant(graph, identity_of(combiner, x.dtype()));
  return reduce(combiner, where(counts, expand_dims(x, {axis}), identity), {axis + 1});
}

}  // namespace kiln::ops
