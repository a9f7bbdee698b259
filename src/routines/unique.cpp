#include "routines/unique.h"

#include <algorithm>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "support/error.h"

namespace kiln::routines {
namespace {

std::uint64_t bits_of_infinity(DType dtype) {
  switch (dtype) {
    case DType::kFloat16: return 0x7c00;
    case DType::kBfloat16: return 0x7f80;
    case DType::kFloat32: return 0x7f80'0000;
    case DType::kFloat64: return 0x7ff0'0000'0000'0000;
    default: bug("no infinity is known for ", dtype);
  }
}

/// An integer that sorts as the element does, so that one sort serves every type.
std::uint64_t sort_key(const std::byte* element, DType dtype) {
  std::uint64_t bits = 0;
  std::memcpy(&bits, element, size_of(dtype));
  const std::uint64_t sign = std::uint64_t{1} << (8 * size_of(dtype) - 1);
  if (is_signed_integer(dtype)) return bits ^ sign;
  if (!is_float(dtype)) return bits;
  const std::uint64_t magnitude = bits & ~sign;
  if (magnitude > bits_of_infinity(dtype)) return std::numeric_limits<std::uint64_t>::max();
  return (bits & sign) != 0 ? sign - magnitude : sign + magnitude;
}

/// Makes `result` a flat tensor of `length` elements.
template <typename Element>
Element* make_flat(abi::Tensor& result, DType dtype, std::int64_t length, const Allocate& allocate) {
  if (result.rank != 1 || static_cast<DType>(result.dtype) != dtype) fail("unique gives a flat ", dtype, " result");
  *const_cast<std::int64_t*>(result.shape) = length;
  result.data = allocate(length * size_of(dtype));
  return static_cast<Element*>(result.data);
}

}  // namespace

void unique(std::span<const abi::Tensor> operands, std::span<abi::Tensor> results, const Allocate& allocate) {
  if (operands[0].rank != 1) fail("unique takes a flat operand, not one of rank ", operands[0].rank);
  const auto dtype = static_cast<DType>(operands[0].dtype);
  const auto* elements = static_cast<const std::byte*>(operands[0].data);
  const std::int64_t length = operands[0].shape[0];
  const std::int64_t width = size_of(dtype);

  std::vector<std::pair<std::uint64_t, std::int64_t>> sorted(length);
  for (std::int64_t i = 0; i < length; ++i) sorted[i] = {sort_key(elements + i * width, dtype), i};
  std::ranges::sort(sorted);
  const auto starts_group = [&](std::int64_t i) { return i == 0 || sorted[i].first != sorted[i - 1].first; };
  std::int64_t groups = 0;
  for (std::int64_t i = 0; i < length; ++i) groups += starts_group(i) ? 1 : 0;

  auto* values = make_flat<std::byte>(results[0], dtype, groups, allocate);
  auto* first = make_flat<std::int64_t>(results[1], DType::kInt64, groups, allocate);
  auto* inverse = make_flat<std::int64_t>(results[2], DType::kInt64, length, allocate);
  auto* counts = make_flat<std::int64_t>(results[3], DType::kInt64, groups, allocate);
  for (std::int64_t i = 0, group = -1; i < length; ++i) {
    const std::int64_t position = sorted[i].second;
    if (starts_group(i)) {
      ++group;
      std::memcpy(values + group * width, elements + position * width, width);
      first[group] = position;
      counts[group] = 0;
    }
    inverse[position] = group;
    ++counts[group];
  }
}

}  // namespace kiln::routines
