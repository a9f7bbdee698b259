#include "ops/rearranging.h"

#include <algorithm>

#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/ordering.h"
#include "support/error.h"

namespace kiln::ops {

Value permute(Value x, Ints axes) {
  for (std::int64_t& axis : axes) axis = normalize_axis(axis, x.rank());
  return transpose(x, axes);
}

Value swap_axes(Value x, std::int64_t a, std::int64_t b) {
  Ints order = axes_between(0, x.rank());
  std::swap(order[normalize_axis(a, x.rank())], order[normalize_axis(b, x.rank())]);
  return transpose(x, order);
}

Value with_rank(Value x, std::int64_t least) {
  return expand_dims(x, axes_between(0, std::max<std::int64_t>(least - x.rank(), 0)));
}

Value merge_axes(Value x, std::int64_t first, std::int64_t last) {
  if (x.rank() == 0) return flattened(x);
  Shape shape = x.shape();
  const auto begin = shape.begin() + normalize_axis(first, x.rank());
  const auto end = shape.begin() + normalize_axis(last, x.rank()) + 1;
  if (end <= begin) fail("cannot flatten from axis ", first, " to ", last);
  *begin = product({begin, end});
  shape.erase(begin + 1, end);
  return reshape(x, shape);
}

Value split_axis(Value x, std::int64_t axis, const Dim& inner) {
  axis = normalize_axis(axis, x.rank());
  if (provably_at_most(inner, 0)) fail("cannot divide axis ", axis, " of ", x.shape(), " by ", inner);
  Shape shape = x.shape();
  shape[axis] = inner;
  shape.insert(shape.begin() + axis, floor_div(x.dim(axis), inner));
  return reshape(x, shape);
}

Value flip(Value x, const Ints& axes) {
  for (const std::int64_t axis : normalize_axes(axes, x.rank())) {
    if (x.dim(axis) != 0) x = slice_axis(x, axis, x.dim(axis) - 1, x.dim(axis), -1);
  }
  return x;
}

Value roll(Value x, std::int64_t axis, const Dim& shift) {
  const Dim& extent = x.dim(axis);
  const Dim wrapped = min(max(mod(shift, max(extent, 1)), 0), extent);
  if (wrapped == 0) return x;
  return concat({slice_axis(x, axis, extent - wrapped, wrapped), slice_axis(x, axis, 0, extent - wrapped)}, axis);
}

Value roll_axes(Value x, const Ints& axes, const Shape& shifts) {
  if (axes.empty() && shifts.size() == 1) return reshape(roll(flattened(x), 0, shifts[0]), x.shape());
  if (shifts.size() != axes.size()) fail("expected a shift for each of the axes ", axes, ", not ", shifts);
  for (std::size_t i = 0; i < axes.size(); ++i) x = roll(x, axes[i], shifts[i]);
  return x;
}

Value reverse_sequences(Value x, Value lengths, std::int64_t time, std::int64_t batch) {
  Ints order{normalize_axis(time, x.rank()), normalize_axis(batch, x.rank())};
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axis != order[0] && axis != order[1]) order.push_back(axis);
  }
  return transpose(reverse_prefixes(transpose(x, order), lengths), inverse_permutation(order));
}

Value shuffle_channels(Value x, std::int64_t groups) {
  if (groups < 1) fail("there cannot be ", groups, " groups");
  return reshape(move_axis(split_axis(x, 1, floor_div(x.dim(1), groups)), 1, 2), x.shape());
}

Value stack(Values parts, std::int64_t axis) {
  for (Value& part : parts) part = expand_dims(part, {axis});
  return concat(parts, axis);
}

Value tile_trailing(Value x, Shape counts) {
  x = with_rank(x, std::ssize(counts));
  counts.insert(counts.begin(), x.rank() - counts.size(), 1);
  return tile(x, counts);
}

Values broadcast_together(Values tensors) {
  Shape shape;
  for (const Value& x : tensors) shape = broadcast_shapes(shape, x.shape());
  for (Value& x : tensors) x = broadcast_to(x, shape);
  return tensors;
}

Values mesh_grid(Values vectors, bool cartesian) {
  for (std::size_t i = 0; i < vectors.size(); ++i) {
    Shape shape(vectors.size(), 1);
    shape[cartesian && vectors.size() > 1 && i < 2 ? 1 - i : i] = product(vectors[i].shape());
    vectors[i] = reshape(vectors[i], shape);
  }
  return broadcast_together(vectors);
}

}  // namespace kiln::ops
