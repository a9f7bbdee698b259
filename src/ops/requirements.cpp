#include "ops/requirements.h"

#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/views.h"

namespace kiln::ops {

void require_all(Value condition, const Message& message) {
  if (condition.rank() > 0) condition = reduce(Function::kAnd, condition, axes_between(0, condition.rank()));
  check(condition.graph(), bind(cast(condition, DType::kInt64), "holds") - 1, message);
}

void require_within(Value x, const Dim& low, const Dim& high, const std::string& role) {
  Graph& graph = x.graph();
  const Value below = less(x, dimension(graph, low));
  const Value outside = map(Function::kOr, {below, less(dimension(graph, high), x)});
  const Dim count = bind(sum(cast(outside, DType::kInt64), axes_between(0, x.rank())), "outside");
  check(graph, count, {"each " + role + " must be from ", low, " to ", high});
}

}  // namespace kiln::ops
