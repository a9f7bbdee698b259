#pragma once

#include "runtime/ranks.h"

namespace kiln::runtime {

struct Link {
  double bytes_per_second;
  double latency_seconds;
};

/// A round in which each of several ranks sends to the one half way round the job, which is on another machine if any
/// is.
Link measure_link(Ranks& ranks);

}  // namespace kiln::runtime
