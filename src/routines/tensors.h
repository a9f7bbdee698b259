// How routines look at their operands and make their results.
#pragma once

#include <vector>

#include "routines/routines.h"

namespace kiln::routines {

inline DType dtype_of(const abi::Tensor& tensor) { return static_cast<DType>(tensor.dtype); }
std::int64_t element_count(const abi::Tensor& tensor);

/// Fails unless `tensor` has that type and rank.
void expect_type(const abi::Tensor& tensor, DType dtype, std::int64_t rank);

template <typename Element>
const Element* elements_of(const abi::Tensor& operand, DType dtype, std::int64_t rank) {
  expect_type(operand, dtype, rank);
  return static_cast<const Element*>(operand.data);
}

/// Gives `result` a shape, and memory to fill.
void* make_room(abi::Tensor& result, DType dtype, const std::vector<std::int64_t>& shape, const Allocate& allocate);

inline std::int64_t* make_integers(abi::Tensor& result, const std::vector<std::int64_t>& shape,
                                   const Allocate& allocate) {
  return static_cast<std::int64_t*>(make_room(result, DType::kInt64, shape, allocate));
}

/// For the elements from `first` on, integers that sort as they do, so that one sort serves every type. NaNs are one
/// value, the greatest; so are 0 and -0.
void read_sort_keys(const abi::Tensor& operand, std::int64_t first, std::span<std::uint64_t> keys);

}  // namespace kiln::routines
