#include "passes/axes.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "ops/registry.h"
#include "ops/views.h"

namespace kiln::passes {

Ints all_axes(std::int64_t rank) {
  Ints axes(rank);
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

Ints without_unit_axes(Ints axes, const Shape& shape) {
  std::erase_if(axes, [&](std::int64_t axis) { return shape[axis] == 1; });
  return axes;
}

Ints around_unit_axes(const Shape& shape, const Ints& others) {
  Ints order = all_axes(shape.size());
  auto next = others.begin();
  for (const std::int64_t place : without_unit_axes(order, shape)) order[place] = *next++;
  return order;
}

Ints permutation_between(const std::string& from, const std::string& to) {
  Ints permutation;
  for (const char label : to) permutation.push_back(from.find(label));
  return permutation;
}

bool moves_elements(const Shape& shape, const Ints& permutation) {
  return !std::ranges::is_sorted(without_unit_axes(permutation, shape));
}

Shape aligned(Shape shape, std::int64_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

bool is_plain_broadcast(Value x) {
  const auto plain = [](const Dim& from, const Dim& to) { return from == 1 || from == to; };
  return x->is(Primitive::kBroadcast) &&
         std::ranges::equal(aligned(x->operands[0].shape(), x.rank()), x.shape(), plain);
}

Ints operand_permutation(const Node& broadcast, const Ints& permutation) {
  const std::int64_t added = broadcast.result().rank() - broadcast.operands[0].rank();
  Ints inner;
  for (const std::int64_t axis : permutation) {
    if (axis >= added) inner.push_back(axis - added);
  }
  return inner;
}

Value transposed(Value x, const Ints& permutation) {
  if (x->is(Primitive::kTranspose)) {
    return transposed(x->operands[0], ops::permuted(x->attributes.integers("permutation"), permutation));
  }
  if (!x->is(Primitive::kBroadcast) || std::ranges::is_sorted(permutation)) return ops::transpose(x, permutation);

  const Value source = transposed(x->operands[0], operand_permutation(x.node(), permutation));
  Shape shape = ops::permuted(aligned(x->operands[0].shape(), x.rank()), permutation);
  while (shape.size() > source.rank() && shape[0] == 1) shape.erase(shape.begin());
  return ops::emit(*x->op, {ops::reshape(source, shape)}, {{"shape", ops::permuted(x.shape(), permutation)}});
}

std::optional<std::vector<AxisGroup>> reshape_groups(const Shape& from, const Shape& to) {
  if (const Dim size = product(from); size == 0 || size != product(to)) return std::nullopt;
  const Ints from_axes = without_unit_axes(all_axes(from.size()), from);
  const Ints to_axes = without_unit_axes(all_axes(to.size()), to);

  // A group ends wherever the axes so far hold as many elements on both sides.
  Shape to_sizes;
  for (const std::int64_t axis : to_axes) to_sizes.push_back(to[axis] * (to_sizes.empty() ? 1 : to_sizes.back()));
  std::vector<AxisGroup> groups;
  AxisGroup group;
  Dim size = 1;
  std::int64_t taken = 0;
  for (const std::int64_t axis : from_axes) {
    group.from.push_back(axis);
    size = size * from[axis];
    const std::int64_t last = std::ranges::find(to_sizes, size) - to_sizes.begin();
    if (last == to_sizes.size()) continue;
    while (taken <= last) group.to.push_back(to_axes[taken++]);
    groups.push_back(std::exchange(group, {}));
  }
  return groups;
}

}  // namespace kiln::passes
