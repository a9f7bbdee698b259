// The rule of each primitive. That of a structured one is read off its factors.
#include <algorithm>
#include <numeric>

#include "ops/row_updates.h"
#include "shard/lookups.h"
#include "shard/rule.h"

namespace kiln::shard {
namespace {

using enum Factor::Kind;

Reaches unreached(const Shape& shape) {
  Reaches reaches;
  for (const Dim& extent : shape) reaches.push_back({extent});
  return reaches;
}

/// The factors that `index` depends on.
Ints factors_in(const Dim& index) {
  std::set<std::int64_t> numbers;
  for_each_leaf(index, [&](const Atom& leaf) {
    if (leaf.kind == Atom::Kind::kVariable) numbers.insert(leaf.number);
  });
  return {numbers.begin(), numbers.end()};
}

/// An index follows its first factor. Any other runs within a window, and only widens what is reached.
void follow(Rule& rule, Reach& reach, const Dim& index, const Factors& factors) {
  const Ints numbers = factors_in(index);
  Reach found{reach.extent, numbers.empty() ? Reach::kNone : static_cast<int>(numbers[0]), 1, index};
  bool is_regular = true;
  for (const std::int64_t number : numbers) {
    const Dim step = slope(index, factors.variable(number)).value_or(0);
    is_regular = is_regular && step.is_constant() && step.value() > 0;
    found.offset = substitute(found.offset, factors.variable(number), 0);
    if (number == found.factor) {
      found.stride = step;
    } else {
      found.width = found.width + step * (rule.factors[number].extent - 1);
    }
  }
  // An empty range of symbolic ends would reach fewer than no elements.
  const bool is_safe = found.stride == 1 && found.width == 1;
  if (is_regular && !numbers.empty() && (is_safe || is_static({reach.extent, rule.factors[found.factor].extent})))
    reach = found;
}

Rule structured_rule(const Node& node) {
  const Factors factors = node.factors();
  Rule rule = replicated_rule(node);
  for (const Dim& extent : factors.parallel) {
    rule.results[0][rule.factors.size()].factor = rule.factors.size();
    rule.factors.push_back({extent});
  }
  for (const Dim& extent : factors.reduced) rule.factors.push_back({extent, kReduced});
  for (std::size_t i = 0; i < factors.operands.size(); ++i) {
    for (std::size_t axis = 0; axis < factors.operands[i].size(); ++axis)
      follow(rule, rule.operands[i][axis], factors.operands[i][axis], factors);
  }
  return rule;
}

/// A part has whole windows.
Rule window_rule(const Node& node) {
  Rule rule = structured_rule(node);
  const Reaches& reaches = rule.operands[0];
  for (std::size_t i = 0; i < rule.factors.size(); ++i) {
    const bool is_followed = i < reaches.size() && reaches[i].factor == i;
    if (!is_followed) rule.factors[i].kind = kFixed;
  }
  for (const std::int64_t given : node.attributes.integers("axes")) {
    const std::int64_t axis = normalize_axis(given, reaches.size());
    if (!is_static({reaches[axis].extent, reaches[axis].width})) rule.factors[axis].kind = kFixed;
  }
  return rule;
}

/// To split the taps of a window would save no device any of the image.
Rule sum_rule(const Node& node) {
  Rule rule = structured_rule(node);
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    if (!node.operands[i]->is(Primitive::kWindow)) continue;
    for (std::int64_t axis = node.operands[i]->operands[0].rank(); axis < node.operands[i].rank(); ++axis) {
      const int factor = rule.operands[i][axis].factor;
      if (factor != Reach::kNone) rule.factors[factor].kind = kFixed;
    }
  }
  return rule;
}

/// An extent that may turn out to be either one or the result's is taken whole.
Rule broadcast_rule(const Node& node) {
  Rule rule = structured_rule(node);
  const std::size_t added = rule.factors.size() - rule.operands[0].size();
  for (std::size_t axis = 0; axis < rule.operands[0].size(); ++axis) {
    const Dim& extent = rule.operands[0][axis].extent;
    if (extent != 1 && extent != rule.factors[added + axis].extent) rule.factors[added + axis].kind = kFixed;
  }
  return rule;
}

/// Runs of axes that hold the same elements before and after share a factor: what divides the first axis of each.
Rule reshape_rule(const Node& node) {
  Rule rule = replicated_rule(node);
  Reaches& from = rule.operands[0];
  Reaches& to = rule.results[0];
  if (product(node.types[0].shape) == 0) return rule;
  Dim before = 1;
  for (Reach& source : from) {
    Dim after = 1;
    for (Reach& target : to) {
      const bool start_together = before == after && source.extent != 1 && target.extent != 1;
      after = after * target.extent;
      const std::optional<Dim> shared = start_together ? common_divisor(source.extent, target.extent) : std::nullopt;
      if (!shared || *shared == 1) continue;
      for (Reach* reach : {&source, &target}) {
        const Dim unit = floor_div(reach->extent, *shared);
        *reach = {reach->extent, static_cast<int>(rule.factors.size()), unit, 0, unit};
      }
      rule.factors.push_back({*shared});
    }
    before = before * source.extent;
  }
  return rule;
}

/// `operand` lies from `starts` on within the result.
void embed(Rule& rule, int operand, const Shape& starts) {
  for (std::size_t axis = 0; axis < starts.size(); ++axis) {
    Reach& reach = rule.operands[operand][axis];
    Factor& factor = rule.factors[axis];
    reach.factor = axis;
    reach.offset = -starts[axis];
    if (reach.extent != factor.extent && !is_static({reach.extent, factor.extent, starts[axis]})) factor.kind = kFixed;
  }
}

Rule with_factor_for_each_axis(const Node& node) {
  Rule rule = replicated_rule(node);
  for (Reach& reach : rule.results[0]) {
    reach.factor = rule.factors.size();
    rule.factors.push_back({reach.extent});
  }
  return rule;
}

Rule pad_rule(const Node& node) {
  Rule rule = with_factor_for_each_axis(node);
  embed(rule, 0, node.attributes.dims("before"));
  return rule;
}

Rule concat_rule(const Node& node) {
  Rule rule = with_factor_for_each_axis(node);
  const std::int64_t axis = node.attributes.integer("axis");
  Shape starts(rule.factors.size());
  for (std::size_t i = 0; i < node.operands.size(); ++i) {
    embed(rule, i, starts);
    starts[axis] = starts[axis] + node.operands[i].dim(axis);
  }
  return rule;
}

Rule scan_rule(const Node& node) {
  Rule rule = elementwise_rule(node);
  rule.factors[node.attributes.integer("axis")].kind = kFixed;
  return rule;
}

}  // namespace

std::optional<Dim> common_divisor(const Dim& a, const Dim& b) {
  if (a.is_constant() && b.is_constant()) return std::gcd(a.value(), b.value());
  if (exact_div(a, b)) return b;
  return exact_div(b, a) ? std::optional(a) : std::nullopt;
}

Rule replicated_rule(const Node& node) {
  Rule rule;
  for (const Value& operand : node.operands) rule.operands.push_back(unreached(operand.shape()));
  for (const Type& type : node.types) rule.results.push_back(unreached(type.shape));
  return rule;
}

Rule elementwise_rule(const Node& node) {
  Rule rule = with_factor_for_each_axis(node);
  std::ranges::fill(rule.operands, rule.results[0]);
  return rule;
}

Rule rule_of(const Node& node) {
  switch (node.op->primitive) {
    case Primitive::kMap: return elementwise_rule(node);
    case Primitive::kTranspose:
    case Primitive::kSlice: return structured_rule(node);
    case Primitive::kReduce:
    case Primitive::kContract: return sum_rule(node);
    case Primitive::kBroadcast: return broadcast_rule(node);
    case Primitive::kWindow: return window_rule(node);
    case Primitive::kReshape: return reshape_rule(node);
    case Primitive::kPad: return pad_rule(node);
    case Primitive::kConcat: return concat_rule(node);
    case Primitive::kScan: return scan_rule(node);
    case Primitive::kGather: return gather_rule(node);
    case Primitive::kScatter: return scatter_rule(node);
    default: return ops::updates_rows(node) ? row_update_rule(node) : replicated_rule(node);
  }
}

}  // namespace kiln::shard
