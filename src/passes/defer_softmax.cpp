#include "passes/defer_softmax.h"

#include <algorithm>

#include "ir/uses.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"

namespace kiln::passes {
namespace {

using namespace ops;
using enum Function;

Value behind_reshapes(Value x) { return x->is(Primitive::kReshape) ? behind_reshapes(x->operands[0]) : x; }

/// What `x` repeats along its last axis, if it has an element for each row.
Value of_each_row(Value x) {
  if (!x->is(Primitive::kBroadcast)) return {};
  Shape rows = x.shape();
  rows.back() = 1;
  return aligned(x->operands[0].shape(), x.rank()) == rows ? behind_reshapes(x->operands[0]) : Value();
}

bool reduces_rows(Value x, Function combiner, Value operand) {
  return x && x->is(Primitive::kReduce) && combiner_of(x.node()) == combiner && x->operands[0] == operand &&
         x->attributes.integers("axes") == Ints{operand.rank() - 1};
}

/// The exponentials, if `x` is a softmax along its last axis. Each row's largest is one, unless it has a NaN.
Value exponentials_of(Value x) {
  if (!x->is(kMul) && !x->is(kDiv)) return {};
  const Value e = x->operands[0];
  Value total = of_each_row(x->operands[1]);
  if (x->is(kMul)) {
    if (!total || !total->is(kDiv) || uniform_value(total->operands[0]) != 1) return {};
    total = behind_reshapes(total->operands[1]);
  }
  if (!reduces_rows(total, kAdd, e) || !e->is(kExp) || !e->operands[0]->is(kSub)) return {};
  const Values& difference = e->operands[0]->operands;
  return reduces_rows(of_each_row(difference[1]), kMax, difference[0]) ? e : Value();
}

/// The same for a softmax whose NaNs, or whose rows under a mask, become zero. A row with a NaN has nothing else but
/// zeros.
Value guarded_exponentials_of(Value x) {
  if (!x->is(kSelect) || uniform_value(x->operands[2]) != 0) return exponentials_of(x);
  const Value e = exponentials_of(x->operands[1]);
  const Value keep = x->operands[0];
  if (!e) return {};
  if (keep->is(kEqual) && keep->operands == Values(2, x->operands[1])) return where(equal(e, e), e, x->operands[2]);
  const bool by_rows = keep->is(Primitive::kBroadcast) && aligned(keep->operands[0].shape(), x.rank()).back() == 1;
  return by_rows ? where(keep, e, x->operands[2]) : Value();
}

Value deferred(const Node& contraction, Values operands) {
  const Value weights = operands[0];
  const Einsum spec = Einsum::of(contraction);
  const Value unshaped = behind_reshapes(weights);
  const DType dtype = contraction.types[0].dtype;
  if (weights.rank() == 0 || unshaped.rank() == 0 || unshaped.dim(-1) != weights.dim(-1) || weights.dtype() != dtype ||
      compute_type(dtype) != dtype || spec.reduced() != spec.left.substr(spec.left.size() - 1) ||
      std::set(spec.left.begin(), spec.left.end()).size() != spec.left.size()) {
    return {};
  }
  const Value e = guarded_exponentials_of(unshaped);
  if (!e) return {};
  merge_next_origins(contraction, unshaped.node());
  operands[0] = reshape(e, weights.shape());

  // Only a row with no weights at all sums to less than one.
  const Value total = maximum(sum(e, {-1}), scalar_like(e, 1));
  Value scale = reshape(1.0 / total, {weights.shape().begin(), weights.shape().end() - 1});
  Ints order;
  Shape shape;
  for (const char label : spec.result) {
    const std::size_t axis = spec.left.find(label);
    if (axis != std::string::npos) order.push_back(axis);
    shape.push_back(axis != std::string::npos ? scale.dim(axis) : 1);
  }
  scale = reshape(transpose(scale, order), shape);
  return emit(*contraction.op, operands, contraction.attributes) * scale;
}

}  // namespace

Graph defer_softmax(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  return pruned(rewrite(graph, defer_softmax, [&](Rewriter& rewriter, const Node& node) {
    const bool may_apply = node.is(Primitive::kContract) && uses[node.operands[0]->id] == 1;
    const Value result = may_apply ? deferred(node, rewriter.operands(node)) : Value();
    return result ? Values{result} : rewriter.copy(node).results();
  }));
}

}  // namespace kiln::passes
