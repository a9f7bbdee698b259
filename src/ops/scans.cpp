#include "ops/scans.h"

#include "ops/control.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

std::vector<Type> scan_type(const Node& node) {
  const Type& type = node.operands[0].type();
  const std::int64_t axis = node.attributes.integer("axis");
  if (axis < 0 || axis >= type.shape.size()) fail("there is no axis ", axis, " in ", type);
  identity_of(combiner_of(node), type.dtype);
  return {type};
}

const Op kScan{.name = "scan", .primitive = Primitive::kScan, .arity = 1, .infer = scan_type};

}  // namespace

Family scan_ops() { return {&kScan}; }

Value arg_extremum(Function min_or_max, Value x, std::int64_t axis, bool last) {
  Graph& graph = x.graph();
  require(graph, min(x.dim(axis) - 1, 0), {cat("there is no extreme element along axis ", axis, " of "), x.shape()});
  const Value found = map(Function::kOr, {equal(x, reduce(min_or_max, x, {axis}, kKeepDims)), is_nan(x)});
  const Value none = dimension(graph, last ? -1 : x.dim(axis));
  const Value candidates = where(found, coordinate(graph, x.shape(), axis), none);
  return reduce(last ? Function::kMax : Function::kMin, candidates, {axis}, kKeepDims);
}

Value cumulative(Function combiner, Value x, std::int64_t axis, const Scanning& scanning) {
  axis = normalize_axis(axis, x.rank());
  const Dim extent = x.dim(axis);
  const auto in_order = [&](Value y) { return scanning.reverse ? slice_axis(y, axis, extent - 1, extent, -1) : y; };
  x = in_order(x);
  if (scanning.exclusive) {
    Shape before(x.rank(), 0);
    before[axis] = 1;
    x = slice_axis(pad(x, constant(x.graph(), identity_of(combiner, x.dtype())), before, Shape(x.rank(), 0)), axis, 0,
                   extent);
  }
  return in_order(emit(kScan, {x}, {{"combiner", to_string(combiner)}, {"axis", axis}}));
}

}  // namespace kiln::ops
