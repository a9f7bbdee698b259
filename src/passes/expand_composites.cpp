#include "passes/expand_composites.h"

#include <algorithm>

#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {

Graph expand_composites(const Graph& graph) {
  Graph expanded = rewrite(graph, expand_composites, [](Rewriter& rewriter, const Node& node) {
    return node.op->body ? node.op->body(rewriter.operands(node), node.attributes) : rewriter.copy(node).results();
  });
  // A body may itself use composites.
  const auto is_composite = [](const Node* node) { return contains(*node, Primitive::kNone); };
  if (std::ranges::any_of(expanded.nodes(), is_composite)) return expand_composites(expanded);
  return expanded;
}

}  // namespace kiln::passes
