#include "shard/separate_products.h"

#include <algorithm>

#include "ir/uses.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "shard/local_nodes.h"

namespace kiln::shard {
namespace {

/// The way from a sliced value up to a product, which is the last node. Each node has it as its operand `next`.
struct Link {
  const Node* node;
  std::size_t next;
};

/// Empty unless only views and maps with weights lie between, and nothing else uses them.
std::vector<Link> way_to_product(Value x, const std::vector<int>& uses, passes::Weights& weights) {
  std::vector<Link> way;
  while (!x->is(Primitive::kContract)) {
    const auto varies = [&](Value operand) { return !weights.contains(passes::behind_views(operand)); };
    const bool passes_on = x->is(Primitive::kMap) || x->is(Primitive::kReshape) || x->is(Primitive::kTranspose);
    if (!passes_on || std::ranges::count_if(x->operands, varies) != 1) return {};
    way.push_back(
        {&x.node(), static_cast<std::size_t>(std::ranges::find_if(x->operands, varies) - x->operands.begin())});
    x = x->operands[way.back().next];
    if (uses[x->id] != 1) return {};
  }
  if (!weights.contains(x->operands[1])) return {};
  way.push_back({&x.node(), x->operands.size()});
  return way;
}

/// The range of the product's factors that `slice` needs.
Box part_for(const Node& slice, const std::vector<Link>& way) {
  Rule rule = rule_of(slice);
  Box part = rule.covering(whole(slice.types[0].shape));
  std::size_t operand = 0;
  for (const auto& [node, next] : way) {
    const Box box = rule.reached(rule.operands[operand], part);
    rule = rule_of(*node);
    part = rule.covering(box);
    operand = next;
  }
  return part;
}

/// Whether the slices need different columns, and all the rows.
bool are_apart(const std::vector<const Node*>& slices, const std::vector<Link>& way) {
  const Node& product = *way.back().node;
  const Rule rule = rule_of(product);
  std::vector<Box> parts;
  for (const Node* slice : slices) {
    const Box part = part_for(*slice, way);
    const auto overlaps = [&](const Box& other) { return !is_empty(intersection(part, other)); };
    if (is_empty(part) || std::ranges::any_of(parts, overlaps)) return false;
    if (rule.reached(rule.operands[0], part) != whole(product.operands[0].shape())) return false;
    parts.push_back(part);
  }
  return true;
}

/// `box` of the result of the first node of `way`.
Value compute_part(std::span<const Link> way, const Box& box, passes::Rewriter& rewriter) {
  const Node& node = *way[0].node;
  const Rule rule = rule_of(node);
  Local local{rewriter.graph(), node, rule, rule.covering(box), rewriter.operands(node)};
  for (std::size_t i = 0; i < local.operands.size(); ++i) {
    Value& operand = local.operands[i];
    operand = i == way[0].next ? compute_part(way.subspan(1), local.operand_box(i), rewriter)
                               : crop(operand, whole(operand.shape()), local.operand_box(i));
  }
  return crop(compute(local)[0], local.result_box(), box);
}

}  // namespace

Graph separate_products(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  std::map<Value, std::vector<const Node*>> slices;
  for (const Node* node : graph.nodes()) {
    if (node->is(Primitive::kSlice)) slices[node->operands[0]].push_back(node);
  }
  passes::Weights weights;
  std::map<Value, std::vector<Link>> ways;
  for (const auto& [value, its] : slices) {
    if (its.size() < 2 || its.size() != uses[value->id] || weights.contains(value)) continue;
    if (std::vector<Link> way = way_to_product(value, uses, weights); !way.empty() && are_apart(its, way))
      ways[value] = way;
  }
  return passes::remove_dead_code(
      passes::rewrite(graph, passes::copy_of, [&](passes::Rewriter& rewriter, const Node& node) {
        if (!node.is(Primitive::kSlice) || !ways.contains(node.operands[0])) return rewriter.copy(node).results();
        std::vector<Link> way = ways.at(node.operands[0]);
        way.insert(way.begin(), {&node, 0});
        return Values{compute_part(way, whole(node.types[0].shape), rewriter)};
      }));
}

}  // namespace kiln::shard
