// TensorFlow's random numbers, bit for bit: a stateless operator is a function of its seed that a model may rely on.
#pragma once

#include <array>

#include "ir/graph.h"

namespace kiln::tensorflow {

/// A stream of Philox-4x32 with 10 rounds, from Salmon and others, "Parallel random numbers: as easy as 1, 2, 3".
/// The key and the halves of the counter are uint64 scalars.
struct Philox {
  Value key;
  std::array<Value, 2> counter;

  /// The stream of a stateless operator's two seeds.
  static Philox from_seeds(Value seeds);

  /// Unsigned integers of 32 or 64 bits.
  Value bits(const Type& type) const;
  /// Floats from 0 up to but not including 1.
  Value uniform(const Type& type) const;
  Value normal(const Type& type) const;
  /// Normal, but within two deviations of the mean.
  Value truncated_normal(const Type& type) const;
};

}  // namespace kiln::tensorflow
