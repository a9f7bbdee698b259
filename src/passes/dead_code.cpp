#include "passes/dead_code.h"

#include <algorithm>
#include <map>
#include <ranges>

#include "ops/collectives.h"
#include "ops/ports.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

bool communicates(const Node& node) {
  bool found = ops::is_collective(node);
  for (const Graph* region : regions_of(node))
    for_each_node(*region, [&](const Node& inner) { found = found || ops::is_collective(inner); });
  return found;
}

/// For each node, whether it has a check that could be the first to fail, marks a port, or is awaited by other ranks.
std::vector<bool> find_effects(const Graph& graph) {
  std::vector<bool> effects;
  std::set<Dim, DimOrder> known_zeros{0};
  for (const Node* node : graph.nodes()) {
    if (node->is(Primitive::kCheck)) {
      const Dim& zero = node->attributes.dim("zero");
      effects.push_back(!known_zeros.contains(-zero) && known_zeros.insert(zero).second);
    } else {
      effects.push_back(contains(*node, Primitive::kCheck) || ops::is_mark(*node) || communicates(*node));
    }
  }
  return effects;
}

std::vector<bool> find_live_nodes(const Graph& graph) {
  std::vector<bool> live = find_effects(graph);
  for (const Graph::Output& output : graph.outputs()) live[output.value->id] = true;

  std::map<std::string, int> definitions;
  for (const Node* node : graph.nodes()) {
    for (const Dim& symbol : node->defined_symbols()) definitions[symbol.atom()->name] = node->id;
  }
  for (const Node* node : std::views::reverse(graph.nodes())) {
    if (!live[node->id]) continue;
    for (const Value& operand : node->operands) live[operand->id] = true;
    if (definitions.empty()) continue;
    for (const std::string& symbol : node->mentioned_symbols()) {
      if (definitions.contains(symbol)) live[definitions.at(symbol)] = true;
    }
  }
  return live;
}

Graph copy_live_nodes(const Graph& graph, const std::vector<bool>& live) {
  return rewrite(graph, remove_dead_code, [&](Rewriter& rewriter, const Node& node) {
    return live[node.id] ? rewriter.copy(node).results() : Values();
  });
}

}  // namespace

Graph remove_dead_code(const Graph& graph) { return copy_live_nodes(graph, find_live_nodes(graph)); }

Graph pruned(Graph graph) {
  const std::vector<bool> live = find_live_nodes(graph);
  const auto stays_as_it_is = [&](const Node* node) { return live[node->id] && regions_of(*node).empty(); };
  return std::ranges::all_of(graph.nodes(), stays_as_it_is) ? std::move(graph) : copy_live_nodes(graph, live);
}

}  // namespace kiln::passes
