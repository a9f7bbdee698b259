#include "passes/half_products.h"

#include "ops/ops.h"
#include "passes/dead_code.h"
#include "passes/parameters.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;

/// `x` as `narrow`, if that loses nothing; otherwise null.
Value narrowed(Value x, DType narrow) {
  if (x->is(Function::kCast)) return x->operands[0].dtype() == narrow ? x->operands[0] : Value();
  if (small_constant(x) != nullptr)
    return is_always(equal(cast(cast(x, narrow), x.dtype()), x)) ? cast(x, narrow) : Value();
  if (!x->op->is_view() && !x->is(Primitive::kPad) && !x->is(Primitive::kConcat)) return {};
  Values operands = x->operands;
  for (Value& operand : operands) {
    operand = narrowed(operand, narrow);
    if (!operand) return {};
  }
  return redo(x.node(), operands);
}

}  // namespace

Graph use_half_products(const Graph& graph) {
  return pruned(rewrite(graph, use_half_products, [](Rewriter& rewriter, const Node& node) {
    if (!node.is(Primitive::kContract) || node.operands[0].dtype() != DType::kFloat32)
      return rewriter.copy(node).results();
    for (const DType narrow : {DType::kFloat16, DType::kBfloat16}) {
      const Value left = narrowed(rewriter.operands(node)[0], narrow);
      const Value right = left ? narrowed(rewriter.operands(node)[1], narrow) : Value();
      if (right) return Values{contract(left, right, Einsum::of(node), node.types[0].dtype)};
    }
    return rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
