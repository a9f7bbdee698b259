#include "import/tflite/schedule.h"

#include <algorithm>
#include <ranges>

namespace kiln::tflite {
namespace {

bool may_reach_variables(const Node* node) {
  static constexpr std::string_view kNames[] = {"READ_VARIABLE", "ASSIGN_VARIABLE", "CALL_ONCE",          "IF",
                                                "WHILE",         "STABLEHLO_CASE",  "STABLEHLO_COMPOSITE"};
  return std::ranges::count(kNames, node->operator_name) > 0;
}

bool has_handles(const Subgraph& subgraph) {
  return std::ranges::count(subgraph.tensors, Declared::Kind::kHandle, &Declared::kind) > 0;
}

Schedule walk_back(const Subgraph& subgraph, const std::set<int>& given, const std::vector<int>& outputs,
                   bool with_variables) {
  Schedule plan{.used = {outputs.begin(), outputs.end()}};
  const auto is_wanted = [&](int tensor) { return plan.used.contains(tensor) && !given.contains(tensor); };
  const auto is_wanted_state = [&](int tensor) {
    return tensor != kAbsent && is_wanted(tensor) && subgraph.tensors[tensor].is_variable;
  };
  for (const Node& node : std::views::reverse(subgraph.nodes)) {
    if (std::ranges::any_of(node.outputs, is_wanted) || std::ranges::any_of(node.inputs, is_wanted_state) ||
        (with_variables && may_reach_variables(&node))) {
      plan.nodes.push_back(&node);
      plan.used.insert(node.inputs.begin(), node.inputs.end());
    }
  }
  std::ranges::reverse(plan.nodes);
  return plan;
}

}  // namespace

Schedule schedule(const Model& model, const Subgraph& subgraph, const std::set<int>& given,
                  const std::vector<int>& outputs, bool is_called) {
  const Schedule pure = walk_back(subgraph, given, outputs, false);
  const bool observed = is_called || std::ranges::any_of(pure.nodes, may_reach_variables);
  return observed && std::ranges::any_of(model.subgraphs, has_handles) ? walk_back(subgraph, given, outputs, true)
                                                                       : pure;
}

}  // namespace kiln::tflite
