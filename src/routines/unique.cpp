#include <algorithm>
#include <numeric>

#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {

void unique(Operands operands, Results results, const Allocate& allocate) {
  const abi::Tensor& x = operands[0];
  if (x.rank == 0) fail("unique takes no scalar");
  const std::int64_t length = x.shape[0];
  std::vector<std::uint64_t> keys(element_count(x));
  read_sort_keys(x, 0, keys);
  const std::int64_t width = length == 0 ? 0 : std::ssize(keys) / length;
  const auto compare = [&](std::int64_t a, std::int64_t b) {
    const auto start = [&](std::int64_t slice) { return keys.begin() + slice * width; };
    return std::lexicographical_compare_three_way(start(a), start(a + 1), start(b), start(b + 1));
  };
  std::vector<std::int64_t> order(length);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::int64_t a, std::int64_t b) {
    const auto relation = compare(a, b);
    return relation == 0 ? a < b : relation < 0;
  });
  const auto starts_group = [&](std::int64_t i) { return i == 0 || compare(order[i - 1], order[i]) != 0; };
  std::int64_t groups = 0;
  for (std::int64_t i = 0; i < length; ++i) groups += starts_group(i) ? 1 : 0;

  std::vector<std::int64_t> shape(x.shape, x.shape + x.rank);
  shape[0] = groups;
  auto* values = static_cast<std::byte*>(make_room(results[0], dtype_of(x), shape, allocate));
  std::int64_t* first = make_integers(results[1], {groups}, allocate);
  std::int64_t* inverse = make_integers(results[2], {length}, allocate);
  std::int64_t* counts = make_integers(results[3], {groups}, allocate);
  const std::int64_t bytes = width * size_of(dtype_of(x));
  for (std::int64_t i = 0, group = -1; i < length; ++i) {
    if (starts_group(i)) {
      ++group;
      std::copy_n(static_cast<const std::byte*>(x.data) + order[i] * bytes, bytes, values + group * bytes);
      first[group] = order[i];
      counts[group] = 0;
    }
    inverse[order[i]] = group;
    ++counts[group];
  }
}

}  // namespace kiln::routines
