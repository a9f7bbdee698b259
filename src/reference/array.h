// The interpreter's values: strided arrays, so that a view costs nothing until its elements are needed.
#pragma once

#include <cstddef>
#include <memory>
#include <vector>

#include "ir/tensor.h"

namespace kiln::reference {

/// Copies share their elements, which need not be aligned. Only the function that allocates an array writes to it.
struct Array {
  DType dtype;
  Ints shape;
  Ints strides;  // in elements
  std::byte* data;
  std::shared_ptr<const void> owner;

  std::int64_t rank() const { return shape.size(); }
  std::int64_t size() const;
  /// The element that lies `offset` elements from the first.
  std::byte* at(std::int64_t offset) const { return data + offset * size_of(dtype); }
};
using Arrays = std::vector<Array>;

/// Dense and row-major, with its elements not yet set.
Array allocate(DType dtype, const Ints& shape);

Array to_array(const Tensor& tensor);
Tensor to_tensor(const Array& x);

/// Sets each element of `to` to that of `from`, which has its type and shape.
void copy(const Array& from, const Array& to);
/// A dense copy.
Array clone(const Array& x);
/// `x` if it is dense and row-major, otherwise a copy that is.
Array dense(const Array& x);

// The views of ops/views.h. Each fails where the primitive would reach outside `x`.
Array reshape(const Array& x, const Ints& shape);
Array transpose(Array x, const Ints& permutation);
Array broadcast(Array x, const Ints& shape);
Array slice(Array x, const Ints& starts, const Ints& steps, const Ints& shape);
Array window(Array x, const Ints& axes, const Ints& sizes, const Ints& strides, const Ints& dilations);

}  // namespace kiln::reference
