#include "routines/tensors.h"

#include <algorithm>
#include <functional>
#include <limits>
#include <numeric>

#include "support/error.h"

namespace kiln::routines {
namespace {

std::uint64_t bits_of_infinity(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 0x7c00;
    case DType::kBfloat16: return 0x7f80;
    case DType::kFloat32: return 0x7f80'0000;
    case DType::kFloat64: return 0x7ff0'0000'0000'0000;
    default: unsupported("elements of ", dtype, " cannot be sorted");
  }
}

template <typename Bits>
void read_bits(const abi::Tensor& operand, std::int64_t first, std::span<std::uint64_t> bits) {
  std::copy_n(static_cast<const Bits*>(operand.data) + first, bits.size(), bits.begin());
}

}  // namespace

std::int64_t element_count(const abi::Tensor& tensor) {
  return std::accumulate(tensor.shape, tensor.shape + tensor.rank, std::int64_t{1}, std::multiplies());
}

void expect_type(const abi::Tensor& tensor, DType dtype, std::int64_t rank) {
  if (dtype_of(tensor) != dtype || tensor.rank != rank) {
    fail("a routine expected ", dtype, " of rank ", rank, ", not ", dtype_of(tensor), " of rank ", tensor.rank);
  }
}

void* make_room(abi::Tensor& result, DType dtype, const std::vector<std::int64_t>& shape, const Allocate& allocate) {
  expect_type(result, dtype, std::ssize(shape));
  std::ranges::copy(shape, const_cast<std::int64_t*>(result.shape));
  result.data = allocate(element_count(result) * size_of(dtype));
  return result.data;
}

void read_sort_keys(const abi::Tensor& operand, std::int64_t first, std::span<std::uint64_t> keys) {
  const DType dtype = dtype_of(operand);
  switch (size_of(dtype)) {
    case 1: read_bits<std::uint8_t>(operand, first, keys); break;
    case 2: read_bits<std::uint16_t>(operand, first, keys); break;
    case 4: read_bits<std::uint32_t>(operand, first, keys); break;
    default: read_bits<std::uint64_t>(operand, first, keys);
  }
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(dtype) - 1);
  if (is_signed_integer(dtype)) {
    for (std::uint64_t& key : keys) key ^= sign;
  } else if (dtype != DType::kBool && !is_unsigned_integer(dtype)) {
    const std::uint64_t infinity = bits_of_infinity(dtype);
    for (std::uint64_t& key : keys) {
      const std::uint64_t magnitude = key & ~sign;
      const std::uint64_t ordered = (key & sign) != 0 ? sign - magnitude : sign + magnitude;
      key = magnitude > infinity ? std::numeric_limits<std::uint64_t>::max() : ordered;
    }
  }
}

}  // namespace kiln::routines
