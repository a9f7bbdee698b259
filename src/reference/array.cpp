#include "reference/array.h"

#include <cstring>

#include "ops/views.h"
#include "reference/rows.h"
#include "support/error.h"

namespace kiln::reference {
namespace {

std::int64_t count(const Ints& shape) { return product(to_shape(shape)).value(); }
Ints row_major_strides(const Ints& shape) { return to_ints(dense_strides(to_shape(shape))); }

bool is_dense(const Array& x) {
  const Ints strides = row_major_strides(x.shape);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] != 1 && x.strides[axis] != strides[axis]) return false;
  }
  return true;
}

template <typename Bits>
void copy_row(Row row) {
  if (row.strides[0] == sizeof(Bits) && row.strides[1] == sizeof(Bits)) {
    std::memcpy(row.starts[0], row.starts[1], row.length * sizeof(Bits));
    return;
  }
  for (std::int64_t i = 0; i < row.length; ++i) row.set(i, row.get<Bits>(1, i));
}

}  // namespace

std::int64_t Array::size() const { return count(shape); }

Array allocate(DType dtype, const Ints& shape) {
  const std::shared_ptr<std::byte[]> bytes(new std::byte[(Dim(count(shape)) * size_of(dtype)).value()]);
  return {dtype, shape, row_major_strides(shape), bytes.get(), bytes};
}

Array to_array(const Tensor& tensor) {
  return {tensor.dtype(), tensor.shape(), row_major_strides(tensor.shape()),
          const_cast<std::byte*>(tensor.bytes().data()), std::make_shared<Tensor>(tensor)};
}

Tensor to_tensor(const Array& x) {
  const Array elements = dense(x);
  return {x.dtype, x.shape, {elements.data, elements.at(x.size())}, elements.owner};
}

void copy(const Array& from, const Array& to) {
  switch (size_of(to.dtype)) {
    case 1: return for_each_row({to, from}, copy_row<std::uint8_t>);
    case 2: return for_each_row({to, from}, copy_row<std::uint16_t>);
    case 4: return for_each_row({to, from}, copy_row<std::uint32_t>);
    default: return for_each_row({to, from}, copy_row<std::uint64_t>);
  }
}

Array clone(const Array& x) {
  Array result = allocate(x.dtype, x.shape);
  copy(x, result);
  return result;
}

Array dense(const Array& x) { return is_dense(x) ? x : clone(x); }

Array reshape(const Array& x, const Ints& shape) {
  if (count(shape) != x.size()) fail("cannot reshape ", x.shape, " to ", shape);
  Array result = dense(x);
  result.shape = shape;
  result.strides = row_major_strides(shape);
  return result;
}

Array transpose(Array x, const Ints& permutation) {
  x.shape = ops::permuted(x.shape, permutation);
  x.strides = ops::permuted(x.strides, permutation);
  return x;
}

Array broadcast(Array x, const Ints& shape) {
  const std::int64_t added = shape.size() - x.rank();
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] == shape[added + axis]) continue;
    if (x.shape[axis] != 1) fail("cannot broadcast ", x.shape, " to ", shape);
    x.strides[axis] = 0;
  }
  x.shape = shape;
  x.strides.insert(x.strides.begin(), added, 0);
  return x;
}

Array slice(Array x, const Ints& starts, const Ints& steps, const Ints& shape) {
  if (count(shape) == 0) return allocate(x.dtype, shape);
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    for (const std::int64_t end : {starts[axis], starts[axis] + (shape[axis] - 1) * steps[axis]}) {
      if (end < 0 || end >= x.shape[axis]) fail("a slice reaches element ", end, " of axis ", axis, " of ", x.shape);
    }
    x.data = x.at(starts[axis] * x.strides[axis]);
    if (shape[axis] > 1) x.strides[axis] *= steps[axis];
  }
  x.shape = shape;
  return x;
}

Array window(Array x, const Ints& axes, const Ints& sizes, const Ints& strides, const Ints& dilations) {
  const std::int64_t rank = x.rank();
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = normalize_axis(axes[i], rank);
    const std::int64_t room = x.shape[axis] - (sizes[i] - 1) * dilations[i] - 1;
    x.shape[axis] = floor_div(room, strides[i]).value() + 1;
    x.shape.push_back(sizes[i]);
    x.strides.push_back(x.strides[axis] * dilations[i]);
    x.strides[axis] *= strides[i];
  }
  return x;
}

}  // namespace kiln::reference
