// The node that computes one part of another.
#pragma once

#include "shard/rule.h"

namespace kiln::shard {

/// The ranks among which the rows of a table are split, in the order of their rows.
using Owners = Ints;

/// One part of a node's work.
struct Local {
  Graph& graph;
  const Node& node;
  const Rule& rule;
  /// The ranges of the rule's factors.
  Box part;
  /// What those reach of each operand.
  Values operands;
  /// Empty unless the strategy is routed.
  Owners owners;

  Box operand_box(std::size_t i) const { return rule.reached(rule.operands[i], part); }
  Box result_box() const { return rule.reached(rule.results[0], part); }
  bool is_cut(int factor) const { return part[factor] != Range{0, rule.factors[factor].extent}; }
  bool is_partial() const;
};

/// Gives what the part reaches of each result. A partial one may be of a wider type.
Values compute(const Local& local);

/// The result of `node`, from partial ones that are stacked along a new first axis.
Value combine(const Node& node, Value partials);

}  // namespace kiln::shard
