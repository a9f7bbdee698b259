// The choice of a plan, stripped of what it is about: variables, and tables of what their values cost.
#pragma once

#include <cstdint>
#include <vector>

namespace kiln::shard {

struct Cost {
  double seconds = 0;
  double bytes = 0;
};

/// The moments at which memory is in use, both ends included.
struct Lifetime {
  std::int64_t first;
  std::int64_t last;
};

struct Term {
  /// One, or two that differ.
  std::vector<int> variables;
  /// For each of their values, in row-major order.
  std::vector<Cost> costs;
  Lifetime lifetime;
};

/// A value for each variable.
using Choice = std::vector<int>;

struct Problem {
  /// How many values each variable has.
  std::vector<int> domains;
  std::vector<Term> terms;
  std::int64_t moments = 1;

  /// The bytes in use at each moment.
  std::vector<double> memory(const Choice& choice) const;
  /// All the seconds, and the most bytes at any moment.
  Cost cost(const Choice& choice) const;
};

}  // namespace kiln::shard
