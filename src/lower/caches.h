// State that grows where it lies, such as attention's keys and values.
//
// The graph has `present = concat(past, fresh)`. Both get one place, in a buffer with a capacity along that axis. The
// past is then in its slot already, and only what is fresh is written.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "ir/graph.h"
#include "lower/known.h"

namespace kiln::lower {

struct Cache {
  int output;
  /// The input, the concat, and perhaps a scatter into that. The last is the output.
  Values versions;
  std::int64_t axis;
  /// The symbol for the buffer's extent along the axis.
  Dim capacity;
  /// No caller sees the buffer, so the axis can be last in it, if that is where a contraction wants its vectors.
  bool stored_last;

  int input() const { return versions[0]->id; }
  const Dim& length() const { return versions.back().dim(axis); }
  Type buffer_type() const;
  Shape strides() const;
};

/// Those that can grow in place, among `states`, which are from the position of an output to that of its input.
std::vector<Cache> find_caches(const Graph& graph, const std::map<int, int>& states);

/// The values that are a cache, but for views and for maps with a formula, such as a cast or a scale. To store one
/// would copy the whole cache in each call.
std::set<Value> cache_views(const Graph& graph, const std::vector<Cache>& caches, const std::vector<Known>& known);

}  // namespace kiln::lower
