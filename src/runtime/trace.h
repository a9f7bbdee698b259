// What a call did, and when.
#pragma once

#include <chrono>
#include <vector>

#include "abi/abi.h"

namespace kiln::runtime {

struct TimedLaunch {
  abi::Work work;
  std::chrono::steady_clock::time_point start;
  std::chrono::steady_clock::time_point end;
};

using Trace = std::vector<TimedLaunch>;

}  // namespace kiln::runtime
