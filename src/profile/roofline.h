// What this machine can do at best, measured with generated code.
#pragma once

#include <cstdint>
#include <map>

#include "target/target.h"

namespace kiln::profile {

class Roofline {
 public:
  Roofline(Target target, int threads);

  /// Float32 operations in a second, where a multiply-add is two.
  double peak() const { return peak_; }
  /// Bytes read in a second, going again and again through about `working_set` of them. So the size decides whether it
  /// is a cache's speed or the memory's.
  double bandwidth(double working_set);

 private:
  Target target_;
  int threads_;
  double peak_;
  std::map<std::int64_t, double> bandwidths_;
};

}  // namespace kiln::profile
