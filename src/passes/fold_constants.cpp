#include "passes/fold_constants.h"

#include <algorithm>

#include "ops/collectives.h"
#include "ops/named_weights.h"
#include "ops/random.h"
#include "ops/sources.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln::passes {
namespace {

std::int64_t count(Value x) { return product(x.shape()).value(); }

/// Whether `x` is a constant, an iota or a view of one, and small all the way.
bool is_at_hand(Value x) {
  if (!is_small(x.shape()) || !(x->op->is_view() || x->is(Primitive::kConstant) || x->is(Primitive::kIota))) {
    return false;
  }
  return std::ranges::all_of(x->operands, is_at_hand) && x->mentioned_symbols().empty();
}

bool is_computable(const Node& node) {
  return node.types.size() == 1 && !node.op->body && !ops::is_entropy(node) && !ops::is_collective(node) &&
         is_small(node.types[0].shape) && std::ranges::all_of(node.operands, is_at_hand) && regions_of(node).empty() &&
         node.mentioned_symbols().empty();
}

/// Whether a constant would spell out what `x` says more briefly.
bool would_expand(Value x) {
  if (behind_views(x)->is(Primitive::kIota)) return true;
  if (x->is(Function::kCast) && count(x) > 1) {
    const DType from = x->operands[0].dtype();
    if (from != DType::kBool && size_of(from) == 1 && size_of(x.dtype()) > 1) return true;
  }
  bool repeats = x->op->is_view();
  std::int64_t largest_source = 0;
  for (const Value& operand : x->operands) {
    const std::int64_t source = count(behind_views(operand));
    repeats = repeats || source < count(operand);
    largest_source = std::max(largest_source, source);
  }
  return repeats && count(x) > largest_source;
}

Values fold(Rewriter& rewriter, const Node& source) {
  // Names would keep equal weights from merging.
  const Node& node = ops::name_of_weight(source)
                         ? rewriter.graph().add(*source.op, rewriter.operands(source), ops::without_name(source))
                         : rewriter.copy(source);
  if (node.is(Primitive::kConstant) || !is_computable(node) || would_expand(node.result())) return node.results();
  try {
    const Value folded = ops::constant(rewriter.graph(), evaluate(node.result()));
    for (const Value& operand : node.operands) rewriter.graph().merge_origins(folded.node(), operand->origins);
    return {folded};
  } catch (const Error&) {
    return node.results();  // it may be in a branch that is never taken
  }
}

}  // namespace

Graph fold_constants(const Graph& graph) { return pruned(rewrite(graph, fold_constants, fold)); }

}  // namespace kiln::passes
