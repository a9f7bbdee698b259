#include "passes/drop_barriers.h"

#include "ops/gradients.h"
#include "passes/rewriter.h"

namespace kiln::passes {

Graph drop_barriers(const Graph& graph) {
  return rewrite(graph, drop_barriers, [](Rewriter& rewriter, const Node& node) {
    return ops::is_barrier(node) ? rewriter.operands(node) : rewriter.copy(node).results();
  });
}

}  // namespace kiln::passes
