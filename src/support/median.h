// The statistic by which timings are compared.
#pragma once

#include <algorithm>
#include <vector>

namespace kiln {

/// Of an even number of samples, the greater of the middle two. There must be at least one.
inline double median(std::vector<double> samples) {
  const auto middle = samples.begin() + samples.size() / 2;
  std::ranges::nth_element(samples, middle);
  return *middle;
}

}  // namespace kiln
