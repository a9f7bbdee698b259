// Seeded choices for property tests.
#pragma once

#include <cstdint>
#include <cstdlib>
#include <string>
#include <vector>

namespace kiln {

/// SplitMix64. Unlike the standard distributions, it makes the same choices with every C++ library.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t bits() {
    std::uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9;
    z = (z ^ (z >> 27)) * 0x94d049bb133111eb;
    return z ^ (z >> 31);
  }

  /// Both ends are included.
  std::int64_t between(std::int64_t low, std::int64_t high) { return low + bits() % (high - low + 1); }
  bool one_in(std::int64_t count) { return bits() % count == 0; }
  /// From -1 to 1.
  double real() { return static_cast<std::int64_t>(bits()) * 0x1p-63; }

  template <typename T>
  T pick(const std::vector<T>& items) {
    return items[bits() % items.size()];
  }

  template <typename Sequence>
  Sequence shuffled(Sequence items) {
    for (std::size_t i = 1; i < items.size(); ++i) std::swap(items[i], items[between(0, i)]);
    return items;
  }

 private:
  std::uint64_t state_;
};

/// The seeds below `count`, or those that KILN_SEEDS names: "17" or "0-5000".
inline std::vector<std::uint64_t> seeds(std::uint64_t count) {
  std::uint64_t first = 0;
  std::uint64_t last = count - 1;
  if (const char* variable = std::getenv("KILN_SEEDS")) {
    const std::string range = variable;
    first = std::stoull(range);
    last = std::stoull(range.substr(range.find('-') + 1));
  }
  std::vector<std::uint64_t> all;
  for (std::uint64_t seed = first; seed <= last; ++seed) all.push_back(seed);
  return all;
}

}  // namespace kiln
