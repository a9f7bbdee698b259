// The gradients of the primitives. They are written with ops, so they can be differentiated in turn.
#pragma once

#include "autodiff/activity.h"
#include "autodiff/pull_back.h"

namespace kiln::autodiff {

/// One node of the sweep.
struct Visit {
  Draft& draft;
  const Node& node;
  /// Of its results. Null means zero, but one at least is not.
  Values gradients;
  /// The operands whose gradients are needed.
  Flags wanted;
  Obstacles& obstacles;

  Graph& graph() const { return draft.graph(); }
  Value gradient() const { return gradients[0]; }
};

/// Each gives the gradients of the operands, or that of the first. Null or absent ones are zero.
Values map_rule(const Visit& visit);

Value view_rule(const Visit& visit);
Values pad_rule(const Visit& visit);
Values concat_rule(const Visit& visit);

Value reduce_rule(const Visit& visit);
Value scan_rule(const Visit& visit);

Values contract_rule(const Visit& visit);
Values sparse_product_rule(const Visit& visit);
Values external_rule(const Visit& visit);

Value gather_rule(const Visit& visit);
Values scatter_rule(const Visit& visit);

Values if_rule(const Visit& visit);
Values while_rule(const Visit& visit);

}  // namespace kiln::autodiff
