// From a graph to the loop IR.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "loop/program.h"
#include "lower/caches.h"
#include "lower/weights.h"
#include "target/target.h"

namespace kiln::lower {

struct Options {
  /// Every buffer, weights and scratch too, is allocated by itself, so that the runtime can guard its ends.
  bool guard_pages = false;
  /// Told how many steps of the outermost graph are done. It may throw to cancel.
  std::function<void(std::int64_t done, std::int64_t total)> progress;
  /// Without it, each node that computes anything has a kernel of its own.
  bool fusion = true;
  /// From the position of each output that is state to that of its input.
  std::map<int, int> states;
};

struct Launch {
  std::string strategy;
  Origins origins;
};

/// Of memory. Each open size counts as 1.
struct Bytes {
  double least = 0;
  bool is_fixed = true;
};

struct Lowered {
  loop::Program program;
  /// They refer to the graph.
  std::vector<Weight> weights;
  std::vector<Cache> caches;
  /// In the order of the entry point's text.
  std::vector<Launch> launches;
  /// The arena, the largest scratch, and the sum of all that is allocated by itself.
  Bytes arena, scratch, heap;
};

/// `graph` has only primitives.
Lowered lower(const Graph& graph, const Target& target, const Options& options = {});

}  // namespace kiln::lower
