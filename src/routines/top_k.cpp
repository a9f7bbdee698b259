#include <algorithm>
#include <utility>

#include "routines/algorithms.h"
#include "routines/tensors.h"
#include "support/error.h"

namespace kiln::routines {
namespace {

/// A key and its position, which breaks ties.
using Candidate = std::pair<std::uint64_t, std::int64_t>;

/// Leaves the `k` least of `keys ^ flip` in `best`, in order. Whenever it holds twice as many, it drops the worse half
/// and from then on admits only what beats the rest, so that most keys cost one comparison.
void find_least(std::span<const std::uint64_t> keys, std::uint64_t flip, std::int64_t k, std::vector<Candidate>& best) {
  const auto drop_the_worse = [&] {
    std::ranges::nth_element(best, best.begin() + k - 1);
    best.resize(k);
    return best.back().first;
  };
  best.clear();
  std::uint64_t bar = 0;
  for (std::int64_t i = 0; i < std::ssize(keys); ++i) {
    if (i >= 2 * k && (keys[i] ^ flip) >= bar) continue;
    best.emplace_back(keys[i] ^ flip, i);
    if (std::ssize(best) == 2 * k) bar = drop_the_worse();
  }
  drop_the_worse();
  std::ranges::sort(best);
}

}  // namespace

void top_k(Operands operands, Results results, const Allocate& allocate) {
  const abi::Tensor& x = operands[0];
  expect_type(x, dtype_of(x), 2);
  const std::int64_t k = *elements_of<std::int64_t>(operands[1], DType::kInt64, 0);
  const bool largest = *elements_of<bool>(operands[2], DType::kBool, 0);
  if (k < 0 || k > x.shape[1]) fail("cannot take the top ", k, " of ", x.shape[1], " elements");
  std::int64_t* positions = make_integers(results[0], {x.shape[0], k}, allocate);
  if (k == 0) return;

  std::vector<std::uint64_t> keys(x.shape[1]);
  std::vector<Candidate> best;
  for (std::int64_t row = 0; row < x.shape[0]; ++row) {
    read_sort_keys(x, row * x.shape[1], keys);
    find_least(keys, largest ? ~std::uint64_t{0} : 0, k, best);
    std::ranges::transform(best, positions + row * k, &Candidate::second);
  }
}

}  // namespace kiln::routines
