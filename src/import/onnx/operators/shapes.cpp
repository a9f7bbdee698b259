// Operators that rearrange or repeat all the elements of a tensor.
#include <algorithm>

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// What the 0s and the -1 of a Reshape stand for. A symbolic size is taken at its word.
Shape resolve_shape(Value x, Shape shape, bool zero_copies) {
  const Message mismatch{"cannot reshape ", x.shape(), " to ", shape};
  for (std::size_t axis = 0; zero_copies && axis < shape.size(); ++axis) {
    if (shape[axis] == 0) shape[axis] = x.dim(axis);
  }
  const auto rest = std::ranges::find(shape, Dim(-1));
  if (rest == shape.end()) return shape;
  *rest = 1;
  const Dim others = product(shape);
  require(x.graph(), provably_at_most(others, 0), mismatch);
  *rest = exact_div(product(x.shape()), others).value_or(floor_div(product(x.shape()), others));
  require(x.graph(), product(x.shape()) - product(shape), mismatch);
  return shape;
}

/// The same for a shape that is data.
Value resolve_shape(Value x, Value shape, bool zero_copies) {
  if (zero_copies) {
    const Value own = dimensions(x.graph(), x.shape());
    const Value copied = pad_or_crop(own, scalar_like(own, 0), {0}, {shape.dim(0) - x.rank()});
    shape = where(equal(shape, scalar_like(shape, 0)), copied, shape);
  }
  const Value total = dimension(x.graph(), product(x.shape()));
  const Value rest = total / reduce(Function::kMul, abs(shape), {0});
  return where(equal(shape, scalar_like(shape, -1)), rest, shape);
}

Value reshape_to(Call& call) {
  const Value x = call.input(0);
  const Value shape = call.argument("shape", 1, 5);
  const bool zero_copies = !call.flag("allowzero");
  if (const auto known = call.evaluator().known_dims(shape)) return reshape(x, resolve_shape(x, *known, zero_copies));
  return reshape(x, call.evaluator().extents(resolve_shape(x, shape, zero_copies)));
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
  Ints axes = given ? call.static_integers(given, "axes") : Ints();
  if (!axes.empty()) return squeeze(x, axes);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.dim(axis) == 1) {
      axes.push_back(axis);
    } else {
      // The rank is fixed now, so a symbolic extent has to stay.
      require(call.graph(), is_less(0, x.dim(axis)) - is_less(1, x.dim(axis)),
              {cat("axis ", axis, " of "), x.shape(), " can be squeezed only if it is bound with --dim or shapes="});
    }
  }
  return squeeze(x, axes);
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

struct Blocks {
  Value x;
  std::int64_t size;
  bool channel_first;  // whether the channel, and not the place in the block, varies slowest along the depth
};

Blocks read_blocks(Call& call) {
  const Blocks blocks{call.input(0), call.integer("blocksize"),
                      call.choice<bool>("mode", {{"DCR", false}, {"CRD", true}})};
  if (blocks.x.rank() != 4 || blocks.size < 1) fail("cannot take blocks of ", blocks.size, " in ", blocks.x.shape());
  return blocks;
}

Value depth_to_space(Call& call) {
  const auto [x, size, channel_first] = read_blocks(call);
  const Dim channels = floor_div(x.dim(1), Dim(size) * size);
  const Value blocks =
      channel_first ? transpose(reshape(x, {x.dim(0), channels, size, size, x.dim(2), x.dim(3)}), {0, 1, 4, 2, 5, 3})
                    : transpose(reshape(x, {x.dim(0), size, size, channels, x.dim(2), x.dim(3)}), {0, 3, 4, 1, 5, 2});
  return reshape(blocks, {x.dim(0), channels, x.dim(2) * size, x.dim(3) * size});
}

Value space_to_depth(Call& call) {
  const auto [x, size, channel_first] = read_blocks(call);
  const Dim rows = floor_div(x.dim(2), size);
  const Dim columns = floor_div(x.dim(3), size);
  const Value blocks = transpose(reshape(x, {x.dim(0), x.dim(1), rows, size, columns, size}),
                                 channel_first ? Ints{0, 1, 3, 5, 2, 4} : Ints{0, 3, 5, 1, 2, 4});
  return reshape(blocks, {x.dim(0), x.dim(1) * size * size, rows, columns});
}

}  // namespace

Operators shape_operators() {
  return {
      {"DepthToSpace", depth_to_space}, {"Expand", expand},        {"Flatten", flatten_at}, {"Reshape", reshape_to},
      {"SpaceToDepth", space_to_depth}, {"Squeeze", squeeze_axes}, {"Tile", tile_axes},     {"Transpose", permute},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace kiln::onnx
