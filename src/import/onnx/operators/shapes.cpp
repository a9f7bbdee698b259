// Operators that rearrange or repeat all the elements of a tensor.
#include <algorithm>

#include "import/onnx/operators/operators.h"
#include "import/shaping.h"
#include "ops/blocks.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value any_reshape(Call& call) {
  const Zero zero = call.flag("allowzero") ? Zero::kIsZero : Zero::kCopies;
  return reshape_to(call.evaluator(), call.input(0), call.argument("shape", 1, 5), zero);
}

Value flatten_at(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", 1);
  const auto split = x.shape().begin() + (axis == x.rank() ? axis : normalize_axis(axis, x.rank()));
  return reshape(x, {product(Shape(x.shape().begin(), split)), product(Shape(split, x.shape().end()))});
}

Value squeeze_axes(Call& call) {
  const Value x = call.input(0);
  const Value given = call.optional_argument("axes", 1, 13);
  const Ints axes = given ? call.static_integers(given, "axes") : Ints();
  return axes.empty() ? squeeze_all(x) : squeeze(x, axes);
}

Value unsqueeze(Call& call) {
  return expand_dims(call.input(0), call.static_integers(call.argument("axes", 1, 13), "axes"));
}

Value permute(Call& call) {
  Ints reversed = axes_between(0, call.input(0).rank());
  std::ranges::reverse(reversed);
  return transpose(call.input(0), call.integers("perm", reversed));
}

Value expand(Call& call) {
  const Value x = call.input(0);
  return broadcast_to(x, broadcast_shapes(x.shape(), call.evaluator().extents(call.input(1))));
}

Value tile_axes(Call& call) { return tile(call.input(0), call.evaluator().extents(call.input(1))); }

template <Value (*Formula)(Value, std::int64_t, DepthOrder)>
Value by_blocks(Call& call) {
  const auto order =
      call.choice<DepthOrder>("mode", {{"DCR", DepthOrder::kBlockFirst}, {"CRD", DepthOrder::kChannelFirst}});
  return Formula(call.input(0), call.integer("blocksize"), order);
}

}  // namespace

Operators shape_operators() {
  return {
      {"DepthToSpace", by_blocks<depth_to_space>},
      {"Expand", expand},
      {"Flatten", flatten_at},
      {"Reshape", any_reshape},
      {"SpaceToDepth", by_blocks<space_to_depth>},
      {"Squeeze", squeeze_axes},
      {"Tile", tile_axes},
      {"Transpose", permute},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace kiln::onnx
