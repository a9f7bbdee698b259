// Trading time for memory in a gradient.
#pragma once

#include <map>
#include <vector>

#include "ir/graph.h"

namespace kiln::autodiff {

/// Cuts a graph of n large values into about √n segments. Only what passes between segments is kept; the rest of each
/// is computed again when the sweep gets there.
class Recomputation {
 public:
  /// Unless `is_enabled`, all the nodes are one segment.
  Recomputation(const std::vector<const Node*>& nodes, bool is_enabled);

  /// The node whose operands and results a rule is to use for `node`. Nodes are asked for from last to first.
  const Node& stand_in(const Node& node);

 private:
  void copy_segment(int first, int last);

  const std::vector<const Node*>& nodes_;
  std::vector<int> starts_{0};  // of the segments that the sweep has not left
  std::map<int, const Node*> copies_;
};

}  // namespace kiln::autodiff
