#include "passes/absorb_transposes.h"

#include "ir/uses.h"
#include "ops/named_weights.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

/// A named weight may be a transpose, and keeps its node until its name is dropped.
bool is_plain_transpose(const Node& node) { return node.is(Primitive::kTranspose) && !ops::weight_name(node); }

Value contract_like(const Node& contraction, const Values& operands, const ops::Einsum& spec) {
  Attributes attributes = contraction.attributes;
  attributes.set("spec", to_string(spec));
  return ops::emit(*contraction.op, operands, std::move(attributes));
}

Value absorb_operands(const Node& contraction, Values operands) {
  ops::Einsum spec = ops::Einsum::of(contraction);
  Origins absorbed;
  for (const auto& [operand, labels] : {std::tie(operands[0], spec.left), std::tie(operands[1], spec.right)}) {
    for (; is_plain_transpose(operand.node()); operand = operand->operands[0]) {
      labels = ops::permuted(labels, ops::inverse_permutation(operand->attributes.integers("permutation")));
      absorbed.insert(operand->origins.begin(), operand->origins.end());
    }
  }
  const Value result = contract_like(contraction, operands, spec);
  result.graph().merge_origins(result.node(), absorbed);
  return result;
}

Value absorb_result(const Node& contraction, const Node& transpose) {
  ops::Einsum spec = ops::Einsum::of(contraction);
  spec.result = ops::permuted(spec.result, transpose.attributes.integers("permutation"));
  merge_next_origins(contraction, transpose);
  return contract_like(contraction, contraction.operands, spec);
}

}  // namespace

Graph absorb_transposes(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  return pruned(rewrite(graph, absorb_transposes, [&](Rewriter& rewriter, const Node& node) -> Values {
    if (node.is(Primitive::kContract)) return {absorb_operands(node, rewriter.operands(node))};
    if (!is_plain_transpose(node)) return rewriter.copy(node).results();

    const Value source = node.operands[0];
    const Value x = rewriter.operands(node)[0];
    const Ints permutation = node.attributes.integers("permutation");
    if (source->is(Primitive::kContract) && uses[source->id] == 1 && x.rank() > 0 &&
        permutation.back() == x.rank() - 1) {
      return {absorb_result(x.node(), node)};
    }
    return {moves_elements(x.shape(), permutation) ? rewriter.copy(node).result()
                                                   : ops::reshape(x, node.types[0].shape)};
  }));
}

}  // namespace kiln::passes
