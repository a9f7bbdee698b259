#include "autodiff/safe_indices.h"

#include "ops/map.h"
#include "passes/rewriter.h"

namespace kiln::autodiff {

Values with_safe_indices(Values operands, std::size_t first) {
  using namespace ops;
  for (std::size_t i = first; i < operands.size(); ++i) {
    const Value index = operands[i];
    const Dim& extent = operands[0].dim(i - first);
    const Value zero = scalar_like(index, 0);
    const Value wrapped = index + dimension(index.graph(), extent);
    const Value raised = maximum(where(less(index, zero), wrapped, index), zero);
    operands[i] = minimum(raised, dimension(index.graph(), extent - 1));
  }
  return operands;
}

Values operands_to_repeat(const Node& node, Values operands) {
  const bool may_fail = node.is(Primitive::kGather) && product(operands[1].shape()) != 1;
  return may_fail ? with_safe_indices(std::move(operands), 1) : operands;
}

Graph region_to_repeat(const Graph& region) {
  return passes::rewrite(region, region_to_repeat, [](passes::Rewriter& rewriter, const Node& node) {
    if (!node.is(Primitive::kGather)) return rewriter.copy(node).results();
    return rewriter.graph().add_like(node, operands_to_repeat(node, rewriter.operands(node))).results();
  });
}

}  // namespace kiln::autodiff
