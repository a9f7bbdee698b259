#include "reference/placement.h"

#include <algorithm>
#include <numeric>

#include "reference/arithmetic.h"
#include "support/error.h"

namespace kiln::reference {
namespace {

Array vector_of(const Ints& values) {
  return to_array(Tensor::of_integers(DType::kInt64, {std::ssize(values)}, values));
}

/// The part of `x` from `start` on along `axis`.
Array slab(const Array& x, std::int64_t axis, std::int64_t start, std::int64_t extent) {
  Ints starts(x.rank(), 0);
  Ints shape = x.shape;
  starts[axis] = start;
  shape[axis] = extent;
  return slice(x, starts, Ints(x.rank(), 1), shape);
}

/// What some indices select from a dense table: runs of `length` elements, at `offsets`.
struct Selection {
  Ints offsets;
  std::int64_t length;
};

Selection select(const Ints& table_shape, std::span<const Array> indices) {
  const Ints strides = to_ints(dense_strides(to_shape(table_shape)));
  std::vector<Tensor> columns;
  for (const Array& index : indices) columns.push_back(to_tensor(index));
  Ints offsets(indices[0].size(), 0);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    for (std::size_t axis = 0; axis < columns.size(); ++axis) {
      const std::int64_t index = columns[axis].integer_at(i);
      const std::int64_t extent = table_shape[axis];
      if (index < -extent || index >= extent) fail("the index ", index, " is out of range for an axis of ", extent);
      offsets[i] += (index < 0 ? index + extent : index) * strides[axis];
    }
  }
  return {offsets, strides[indices.size() - 1]};
}

}  // namespace

Array iota(std::int64_t extent) {
  Ints values(extent);
  std::iota(values.begin(), values.end(), 0);
  return vector_of(values);
}

Array pad(const Array& x, const Array& fill, const Ints& before, const Ints& shape) {
  Array result = allocate(x.dtype, shape);
  Array inside = result;
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::int64_t end = before[axis] + x.shape[axis];
    if (before[axis] < 0 || end > shape[axis]) fail("cannot pad ", x.shape, " to ", shape, " from ", before);
    for (const Array& border : {slab(inside, axis, 0, before[axis]), slab(inside, axis, end, shape[axis] - end)}) {
      copy(broadcast(fill, border.shape), border);
    }
    inside = slab(inside, axis, before[axis], x.shape[axis]);
  }
  copy(x, inside);
  return result;
}

Array concat(const Arrays& parts, std::int64_t axis, const Ints& shape) {
  Array result = allocate(parts[0].dtype, shape);
  std::int64_t start = 0;
  for (const Array& part : parts) {
    copy(part, slab(result, axis, start, part.shape[axis]));
    start += part.shape[axis];
  }
  return result;
}

Array gather(const Array& table, std::span<const Array> indices, const Ints& shape) {
  const auto [offsets, length] = select(table.shape, indices);
  const Array source = dense(table);
  Array result = allocate(table.dtype, shape);
  std::byte* next = result.data;
  for (const std::int64_t offset : offsets) next = std::copy(source.at(offset), source.at(offset + length), next);
  return result;
}

Array scatter(const Array& table, const Array& updates, std::span<const Array> indices,
              std::optional<Function> combiner) {
  const auto [offsets, length] = select(table.shape, indices);
  const Array source = dense(updates);
  Array result = clone(table);
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    const Array place{table.dtype, {length}, {1}, result.at(offsets[i])};
    const Array update{table.dtype, {length}, {1}, source.at(i * length)};
    copy(combiner ? map(*combiner, {place, update}, table.dtype) : update, place);
  }
  return result;
}

Array compact(const Array& mask) {
  const Tensor flags = to_tensor(mask);
  Ints positions;
  for (std::int64_t i = 0; i < flags.size(); ++i) {
    if (flags.integer_at(i) != 0) positions.push_back(i);
  }
  return vector_of(positions);
}

}  // namespace kiln::reference
