// Reverse mode: one sweep over a graph, which adds to it the gradients of some values.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "import/draft.h"

namespace kiln::autodiff {

/// What has no gradient but needs one. It is collected, so that one error names it all.
class Obstacles {
 public:
  void add(const Node& node, const std::string& reason);
  void expect_none() const;

 private:
  std::set<std::string> lines_;
};

struct PullBack {
  /// Values with their own gradients. A source may be among them, to have its gradient added to a total.
  std::vector<std::pair<Value, Value>> seeds;
  Values sources;
  /// Whether to keep only some values of the graph, and compute the others again when their turn comes.
  bool recompute = false;
  /// Told of a source that has a gradient, as soon as that is complete.
  std::function<void(std::size_t source, Value gradient)> on_complete;
};

/// `graph`, with no dead code, and no composites but marks and those that have a gradient of their own.
Graph differentiable_form(const Graph& graph);

/// The gradient of each source, or null if that is zero. The graph of `draft` is in differentiable form, and has at
/// most one `entropy`, outside any region.
///
/// The gradient of a value that only gathers read is a chain of scatters, which add to zeros.
Values pull_back(Draft& draft, const PullBack& request, Obstacles& obstacles);

/// The same for the sum of `loss`. It fails on any obstacle, and if a source has no gradient because it is quantised.
Values gradients_of(Graph& graph, Value loss, PullBack request);

/// Whether `x` is a scatter that adds.
bool is_added_to(Value x);
/// Whether `x` is one zero, repeated.
bool is_zero(Value x);

}  // namespace kiln::autodiff
