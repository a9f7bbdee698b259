#include "lower/known.h"

#include <algorithm>

#include "ops/stored.h"

namespace kiln::lower {
namespace {

/// The most instructions that are spent on computing an element again, in place of one load.
constexpr std::int64_t kFormulaBudget = 4;

struct Facts {
  bool constant = false;
  bool repetitive = false;  // it holds each element of something smaller several times
  bool unpacked = false;    // it is made of weights that are to stay as they are
  std::int64_t formula_cost = kFormulaBudget + 1;
};

bool is_computable(const Node& node, bool always_runs) {
  switch (node.op->primitive) {
    case Primitive::kGather:
    case Primitive::kScatter: return always_runs && node.mentioned_symbols().empty();
    case Primitive::kParameter:
    case Primitive::kCheck:
    case Primitive::kIf:
    case Primitive::kWhile:
    case Primitive::kExternal: return false;
    default: return node.mentioned_symbols().empty();
  }
}

Facts facts_of(const Node& node, const std::vector<Facts>& earlier, bool always_runs) {
  const auto all = [&](bool Facts::* fact) {
    return std::ranges::all_of(node.operands, [&](Value operand) { return earlier[operand->id].*fact; });
  };
  const auto is_unpacked = [&](Value operand) { return earlier[operand->id].unpacked; };
  const auto is_fixed = [&](Value operand) { return earlier[operand->id].constant || is_unpacked(operand); };
  const bool is_by_element = node.op->is_view() || node.is(Primitive::kMap);
  if (ops::is_stored(node) || (is_by_element && std::ranges::any_of(node.operands, is_unpacked) &&
                               std::ranges::all_of(node.operands, is_fixed))) {
    return {.unpacked = true};
  }
  Facts facts{.constant = all(&Facts::constant) && is_computable(node, always_runs)};
  if (is_by_element) {
    facts.repetitive = node.is(Primitive::kBroadcast) || node.is(Primitive::kWindow) || all(&Facts::repetitive);
    std::int64_t cost = node.op->function ? info(*node.op->function).cost : 0;
    for (const Value& operand : node.operands) cost += earlier[operand->id].formula_cost;
    facts.formula_cost = std::min(facts.formula_cost, cost);
  }
  const bool scalar = node.is(Primitive::kConstant) && product(node.types[0].shape) == 1;
  if (scalar || node.is(Primitive::kIota) || node.is(Primitive::kDimension)) facts.formula_cost = 0;
  return facts;
}

}  // namespace

std::vector<Known> classify(const Graph& graph, bool always_runs) {
  std::vector<Facts> all;
  std::vector<Known> known;
  for (const Node* node : graph.nodes()) {
    const Facts& facts = all.emplace_back(facts_of(*node, all, always_runs));
    if (facts.unpacked) {
      known.push_back(Known::kUnpacked);
    } else if (facts.formula_cost <= kFormulaBudget) {
      known.push_back(Known::kByFormula);
    } else {
      known.push_back(facts.constant && !facts.repetitive ? Known::kAsWeight : Known::kAtRunTime);
    }
  }
  return known;
}

}  // namespace kiln::lower
