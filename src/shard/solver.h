// The quickest choice that fits in memory.
#pragma once

#include "shard/problem.h"

namespace kiln::shard {

struct Solution {
  Choice choice;
  Cost cost;
  /// Whether every other choice was ruled out, as it is for a small problem, or a narrow one that has memory to spare.
  bool is_proved = false;
};

/// If nothing that fits in `cap` is found, this is the choice that came nearest. It gives up on whatever would take
/// `to_beat` seconds or more.
Solution solve(const Problem& problem, double cap, double to_beat);

/// What fits beats what does not, and is then judged by its time.
bool is_better(const Cost& a, const Cost& b, double cap);

}  // namespace kiln::shard
