#include "lower/access.h"

#include "ops/views.h"

namespace kiln::lower {

Element through_view(const Element& element) {
  return {element.value->operands[0], element.value->factors().index(0, element.index)};
}

Element seen_by(const Node& view, const Element& element) {
  const Value result = view.result();
  if (is_crop(view)) return {result, element.index};
  if (view.is(Primitive::kTranspose)) {
    return {result, ops::permuted(element.index, view.attributes.integers("permutation"))};
  }
  return {result, unflatten(flatten(element.index, element.value.shape()), result.shape())};
}

bool is_crop(const Node& node) {
  if (!node.is(Primitive::kSlice)) return false;
  const std::size_t rank = node.types[0].shape.size();
  return node.attributes.dims("starts") == Shape(rank, 0) && node.attributes.dims("steps") == Shape(rank, 1) &&
         rank > 0 && node.result().dim(-1) == node.operands[0].dim(-1);
}

Stride stride_along(const Dim& offset, const Dim& variable, std::int64_t lanes) {
  if (lanes == 1 || !mentions(offset, variable)) return Stride::kNone;
  std::optional<Dim> step = slope(offset, variable);
  if (step && !step->is_constant() && provably_at_most(0, *step) && provably_at_most(*step, 1))
    return Stride::kNoneOrUnit;
  if (!step) {
    // The offset jumps, but perhaps only between vectors, as it does from one attention head to the next.
    const Dim lane = Dim::variable(-1, lanes);
    const Dim vector = Dim::variable(-2, ceil_div(variable.atom()->first, lanes));
    step = slope(substitute(offset, variable, vector * lanes + lane), lane);
  }
  if (step == 0) return Stride::kNone;
  return step == 1 ? Stride::kUnit : Stride::kIrregular;
}

std::int64_t column_axis(const Shape& shape) {
  std::int64_t axis = std::ssize(shape) - 1;
  while (axis >= 0 && shape[axis] == 1) --axis;
  return axis;
}

}  // namespace kiln::lower
