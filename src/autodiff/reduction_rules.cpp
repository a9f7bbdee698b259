// Reductions and running totals. No rule divides by an element that is zero.
#include "autodiff/rules.h"
#include "ops/lookups.h"
#include "ops/ops.h"

namespace kiln::autodiff {
namespace {

using namespace ops;
using enum Function;

/// For each element, the product of the others along `axis`.
Value product_of_others(Value x, std::int64_t axis) {
  const Value earlier = cumulative(kMul, x, axis, {.exclusive = true});
  return earlier * cumulative(kMul, x, axis, {.exclusive = true, .reverse = true});
}

Value of_running_product(Value gradient, Value x, Value y, std::int64_t axis) {
  const auto later_terms = [&](Value products) {
    return cumulative(kAdd, gradient * products, axis, {.reverse = true});
  };
  const Value one = scalar_like(x, 1);
  const Value is_zero = equal(x, scalar_like(x, 0));
  const Value zeros = cumulative(kAdd, cast(is_zero, DType::kInt32), axis);
  const Value is_first_zero = map(kAnd, {is_zero, equal(zeros, scalar_like(zeros, 1))});
  const Value at_first_zero = later_terms(cumulative(kMul, where(is_first_zero, one, x), axis));
  const Value divisor = where(is_zero, one, x);
  return where(is_first_zero, at_first_zero, later_terms(y) / divisor);
}

/// Each total is the last element so far that has its value.
Value of_running_extremum(Value gradient, Value x, Value y, std::int64_t axis) {
  Graph& graph = x.graph();
  const Value is_taken = map(kOr, {equal(x, y), is_nan(x)});
  const Value own = coordinate(graph, x.shape(), axis);
  const Value sources = cumulative(kMax, where(is_taken, own, scalar_like(own, 0)), axis);
  const Values places = element_indices(x, sources, axis);
  return scatter(full(graph, x.type(), 0), gradient, places, kAdd);
}

}  // namespace

Value reduce_rule(const Visit& visit) {
  const Value x = visit.node.operands[0];
  const Ints axes = visit.node.attributes.integers("axes");
  const Value gradient = expand_dims(visit.gradient(), axes);
  const Function combiner = combiner_of(visit.node);
  if (combiner == kAdd) return broadcast_to(gradient, x.shape());
  if (combiner == kMul) {
    Value total = gradient;
    Value partial = x;
    for (const std::int64_t axis : axes) {
      total = total * product_of_others(partial, axis);
      partial = reduce(kMul, partial, {axis}, kKeepDims);
    }
    return total;
  }
  // Those that tie have equal shares.
  const Value is_taken = map(kOr, {equal(x, expand_dims(visit.node.result(), axes)), is_nan(x)});
  const Value ties = cast(sum(cast(is_taken, DType::kInt32), axes, kKeepDims), x.dtype());
  const Value share = gradient / ties;
  return where(is_taken, share, scalar_like(x, 0));
}

Value scan_rule(const Visit& visit) {
  const Value x = visit.node.operands[0];
  const std::int64_t axis = visit.node.attributes.integer("axis");
  switch (combiner_of(visit.node)) {
    case kAdd: return cumulative(kAdd, visit.gradient(), axis, {.reverse = true});
    case kMul: return of_running_product(visit.gradient(), x, visit.node.result(), axis);
    default: return of_running_extremum(visit.gradient(), x, visit.node.result(), axis);
  }
}

}  // namespace kiln::autodiff
