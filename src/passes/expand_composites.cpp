#include "passes/expand_composites.h"

#include <algorithm>

#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {

namespace {

bool has_composite(const Graph& graph, const NodeTest& stays) {
  return std::ranges::any_of(graph.nodes(), [&](const Node* node) {
    return (node->op->body && !stays(*node)) ||
           std::ranges::any_of(regions_of(*node), [&](const Graph* region) { return has_composite(*region, stays); });
  });
}

}  // namespace

Graph expand_composites_but(const Graph& graph, const NodeTest& stays) {
  const auto pass = [&](const Graph& region) { return expand_composites_but(region, stays); };
  Graph expanded = rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    return node.op->body && !stays(node) ? node.op->body(rewriter.operands(node), node.attributes)
                                         : rewriter.copy(node).results();
  });
  // A body may itself use composites.
  if (has_composite(expanded, stays)) return pass(expanded);
  return expanded;
}

Graph expand_composites(const Graph& graph) {
  return expand_composites_but(graph, [](const Node&) { return false; });
}

}  // namespace kiln::passes
