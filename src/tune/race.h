// Telling which of two builds is the faster, on a machine whose speed wanders.
#pragma once

#include <functional>
#include <set>
#include <vector>

#include "tune/build.h"

namespace kiln::tune {

/// Positions in `Build::kernels`.
using Kernels = std::set<std::size_t>;

/// The kernels that compute any of `sources`.
Kernels kernels_for(const Build& build, const Sources& sources);

struct Comparison {
  /// The holder's median, and that times the median ratio of the challenger's time to the holder's.
  double before_seconds;
  double after_seconds;
  /// Whether the challenger was the faster in more heats than chance explains.
  bool consistent;

  bool wins_by(double margin) const { return consistent && after_seconds < (1 - margin) * before_seconds; }
};

/// In each heat both run once, so whatever slows the machine for a while slows both, and each finds the caches full of
/// the other's weights.
class Race {
 public:
  /// `check` is called before each heat, and may throw.
  Race(const Build& holder, const Build& challenger, int heats, const std::function<void()>& check);

  Comparison whole() const;
  /// Of the kernels that compute `sources`, and of all else that either build has fused with those.
  Comparison around(const Sources& sources) const;

 private:
  const Build& holder_;
  const Build& challenger_;
  std::vector<Run> held_;
  std::vector<Run> challenged_;
};

/// For each kernel and for the whole, the median over `calls` calls.
Run typical_run(const Build& build, int calls, const std::function<void()>& check);

double seconds_in(const Run& run, const Kernels& kernels);

}  // namespace kiln::tune
