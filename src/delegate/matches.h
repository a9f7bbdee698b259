// The chains of nodes that fit a back end's patterns.
#pragma once

#include <kiln_plugin.h>

#include <functional>
#include <optional>

#include "ir/graph.h"

namespace kiln::delegate {

/// Elements of `base`, which lies densely in memory. There is none for what one node of a match hands to the next.
struct View {
  DType dtype;
  Shape shape;
  Value base;
  Dim offset;
  Shape strides;
  std::optional<double> value;
};

struct Match {
  struct Step {
    const Node* node;
    std::vector<View> operands;
    View result;
  };

  const kiln_backend* backend;
  std::string pattern;
  std::vector<Step> steps;

  Value result() const { return steps.back().node->result(); }
  /// As plugins/regions.h has them, given the number of each base's buffer.
  Shape words(const std::function<std::int64_t(Value base)>& buffer_of) const;
};

/// Those that the back ends accept, of which earlier ones choose first. No two share a node.
std::vector<Match> find_matches(const Graph& graph, const std::vector<const kiln_backend*>& backends);

}  // namespace kiln::delegate
