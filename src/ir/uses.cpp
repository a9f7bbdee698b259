#include "ir/uses.h"

namespace kiln {

std::vector<int> count_uses(const Graph& graph) {
  std::vector<int> uses(graph.nodes().size());
  for (const Node* node : graph.nodes()) {
    for (const Value& operand : node->operands) ++uses[operand->id];
  }
  for (const Graph::Output& output : graph.outputs()) ++uses[output.value->id];
  return uses;
}

}  // namespace kiln
