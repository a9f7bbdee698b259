// Operators that put elements in order.
#include "ops/ordering.h"

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Values top_k(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", -1);
  const Dim k = call.evaluator().extents(as_scalar(call.argument("k", 1, 10)))[0];
  call.ignore("sorted");  // without it, any order will do
  const Value positions = top_positions(x, axis, k, call.flag("largest", true));
  return {take_along(x, positions, axis), positions};
}

Values distinct(Call& call) {
  const Value x = call.has("axis") ? call.input(0) : reshape(call.input(0), {product(call.input(0).shape())});
  const std::int64_t axis = call.integer("axis", 0);
  const Value slices = move_axis(x, axis, 0);
  Values results = call.flag("sorted", true) ? unique(slices) : unique_in_order(slices);
  results[0] = move_axis(results[0], 0, axis);
  return results;
}

}  // namespace

Operators ordering_operators() { return {{"TopK", top_k}, {"Unique", distinct}}; }

}  // namespace kiln::onnx
