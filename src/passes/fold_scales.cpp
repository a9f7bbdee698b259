#include "passes/fold_scales.h"

#include <cmath>
#include <map>
#include <set>

#include "ir/uses.h"
#include "ops/ops.h"
#include "passes/axes.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "reference/interpreter.h"
#include "support/error.h"

namespace kiln::passes {
namespace {

/// `function(x, constant)`, where the constant is a weight that broadcasts to the shape of `x`.
struct Step {
  Value x;
  Function function;
  Value constant;

  bool is_bias() const { return function == Function::kAdd || function == Function::kSub; }
  /// The constant's extent along each axis of `x`.
  Shape extents() const { return aligned(constant.shape(), x.rank()); }
};

/// The constants of steps are a number for each channel, and so are read. Anything larger is left alone.
constexpr std::int64_t kMostChannels = 1 << 18;
/// Adding and taking away a constant as large as this rounds a value visibly, which may be just what is meant.
constexpr double kLargestBias = 1 << 10;

/// Whether moving the step changes no more than the last places of a result.
bool is_safe_to_move(const Step& step) {
  if (!provably_at_most(product(step.constant.shape()), kMostChannels)) return false;
  try {
    const Tensor values = evaluate(step.constant);
    for (std::int64_t i = 0; i < values.size(); ++i) {
      const double value = step.function == Function::kDiv ? 1 / values.float_at(i) : values.float_at(i);
      if (!std::isfinite(value) || (step.is_bias() && std::abs(value) > kLargestBias)) return false;
    }
  } catch (const Error&) {
    return false;  // it is for a run to report
  }
  return true;
}

/// The same step on the operand of the reshape that gave `step.x`.
std::optional<Step> before_reshape(const Step& step) {
  const Value source = step.x->operands[0];
  const auto groups = reshape_groups(source.shape(), step.x.shape());
  if (!groups) return std::nullopt;
  Shape after = step.extents();
  Shape before(source.rank(), 1);
  for (const auto& [from, to] : *groups) {
    if (without_unit_axes(to, after).empty()) continue;
    for (const std::int64_t axis : to) after[axis] = step.x.dim(axis);
    for (const std::int64_t axis : from) before[axis] = source.dim(axis);
  }
  if (!is_static(after)) return std::nullopt;
  return Step{source, step.function, ops::reshape(ops::broadcast_to(step.constant, after), before)};
}

Step before_transpose(const Step& step) {
  const Ints back = ops::inverse_permutation(step.x->attributes.integers("permutation"));
  return {step.x->operands[0], step.function, ops::transpose(ops::reshape(step.constant, step.extents()), back)};
}

/// The constant of `scale`, laid along the axes of the contraction's operand that has `labels`. None if it varies along
/// an axis that the operand lacks.
Value along_operand(const Step& scale, const std::string& labels) {
  const std::string result = ops::Einsum::of(scale.x.node()).result;
  const Shape extents = scale.extents();
  const Ints varying = without_unit_axes(all_axes(extents.size()), extents);
  std::map<std::size_t, std::int64_t> by_position;
  Shape shape(labels.size(), 1);
  for (std::size_t i = 0; i < varying.size(); ++i) {
    const std::size_t position = labels.find(result[varying[i]]);
    if (position == std::string::npos) return {};
    by_position[position] = i;
    shape[position] = extents[varying[i]];
  }
  Ints order;
  for (const auto& [position, axis] : by_position) order.push_back(axis);
  return ops::reshape(ops::transpose(ops::reshape(scale.constant, ops::permuted(extents, varying)), order), shape);
}

/// Works on the graph that is being built.
class Folder {
 public:
  void note_shared(Value x) { shared_.insert(x); }

  /// `x` with its last step folded into what comes before, or else `x`.
  Value fold_last_step(Value x) {
    if (!is_float(x.dtype()) || compute_type(x.dtype()) != x.dtype()) return x;
    const std::optional<Step> step = last_step(x);
    if (!step || !follows_contraction(step->x)) return x;
    origins_ = x->origins;
    const Value folded = fold(*step);
    return folded && is_safe_to_move(*step) ? folded : x;
  }

 private:
  Value weight_behind(Value x) {
    if (is_plain_broadcast(x)) x = x->operands[0];
    return weights_.contains(x) ? x : Value();
  }

  std::optional<Step> last_step(Value x) {
    const bool commutes = x->is(Function::kAdd) || x->is(Function::kMul);
    if (!commutes && !x->is(Function::kSub) && !x->is(Function::kDiv)) return std::nullopt;
    const Value left = weight_behind(x->operands[0]);
    const Value right = weight_behind(x->operands[1]);
    if (right && !left) return Step{x->operands[0], *x->op->function, right};
    if (left && !right && commutes) return Step{x->operands[1], *x->op->function, left};
    return std::nullopt;
  }

  /// Whether `x` is a contraction but for reshapes, transposes and biases, and each of them has one use.
  bool follows_contraction(Value x) {
    while (!shared_.contains(x)) {
      if (x->is(Primitive::kContract)) return true;
      if (x->is(Primitive::kReshape) || x->is(Primitive::kTranspose)) {
        x = x->operands[0];
      } else if (const std::optional<Step> step = last_step(x); step && step->is_bias()) {
        x = step->x;
      } else {
        break;
      }
    }
    return false;
  }

  /// The result of `step`, whose operand follows a contraction, without a node for it. None if that cannot be done.
  Value fold(const Step& step) {
    const Node& node = step.x.node();
    if (node.is(Primitive::kContract)) return step.is_bias() ? Value() : into_contraction(step);
    if (node.is(Primitive::kMap)) return into_bias(step, *last_step(step.x));
    const std::optional<Step> earlier = node.is(Primitive::kReshape) ? before_reshape(step) : before_transpose(step);
    const Value folded = earlier ? fold(*earlier) : Value();
    return folded ? node.graph->add_like(node, {folded}).result() : Value();
  }

  Value into_contraction(const Step& scale) {
    const ops::Einsum spec = ops::Einsum::of(scale.x.node());
    Values operands = scale.x->operands;
    for (const auto& [operand, labels] : {std::tie(operands[1], spec.right), std::tie(operands[0], spec.left)}) {
      if (const Value scaled = scaled_operand(scale, operand, labels)) {
        operand = scaled;
        return standing_for_both(operand.graph().add_like(scale.x.node(), operands).result(), scale.x);
      }
    }
    return {};
  }

  /// An operand of the contraction `scale.x`, with the scale folded into it. None if that cannot be done.
  Value scaled_operand(const Step& scale, Value operand, const std::string& labels) {
    const bool is_weight = weights_.contains(operand);
    if (operand.dtype() != scale.x.dtype() || !(is_weight || follows_contraction(operand))) return {};
    const Value factor = along_operand(scale, labels);
    if (!factor) return {};
    return is_weight ? ops::map(scale.function, {operand, factor}) : fold({operand, scale.function, factor});
  }

  Value into_bias(const Step& step, const Step& bias) {
    // A row and a column would make a whole matrix.
    const Shape joint = ops::broadcast_shapes(step.extents(), bias.extents());
    if (joint != step.extents() && joint != bias.extents()) return {};
    const Value x = step.is_bias() ? bias.x : fold({bias.x, step.function, step.constant});
    if (!x) return {};
    const Value added = bias.function == Function::kSub ? -bias.constant : bias.constant;
    return standing_for_both(x + ops::map(step.function, {added, step.constant}), step.x);
  }

  /// Gives `folded` the origins of the step, and those of the value that it went into.
  Value standing_for_both(Value folded, Value original) const {
    folded.graph().merge_origins(folded.node(), origins_);
    folded.graph().merge_origins(folded.node(), original->origins);
    return folded;
  }

  Weights weights_;
  std::set<Value> shared_;
  Origins origins_;  // of the step being folded
};

}  // namespace

Graph fold_scales(const Graph& graph) {
  const std::vector<int> uses = count_uses(graph);
  Folder folder;
  return pruned(rewrite(graph, fold_scales, [&](Rewriter& rewriter, const Node& node) {
    Values results = rewriter.copy(node).results();
    for (Value& result : results) {
      result = folder.fold_last_step(result);
      if (uses[node.id] > 1) folder.note_shared(result);
    }
    return results;
  }));
}

}  // namespace kiln::passes
