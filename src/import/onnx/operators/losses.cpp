// Losses of classifiers.
#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"
#include "ops/statistics.h"

namespace kiln::onnx {
namespace {

using namespace ops;

enum class Reduction { kMean, kSum, kNone };

/// The loss for log-probabilities whose classes run along axis 1.
Value likelihood_loss(Call& call, Value logarithms) {
  Graph& graph = call.graph();
  const Value by_class = move_axis(logarithms, 1, -1);
  const Dim& classes = by_class.dim(-1);
  const Shape shape(by_class.shape().begin(), by_class.shape().end() - 1);
  const Value given = call.input(1);
  if (!is_integer(given.dtype())) fail("the labels must be integers, not ", given.type());
  Value labels =
      require_shape(cast(given, DType::kInt64), shape, {"the labels must be ", shape, ", not ", given.shape()});

  const Value ignored = call.has("ignore_index") ? equal(labels, call.constant("ignore_index")) : Value();
  const auto counted = [&](Value x) { return ignored ? where(ignored, scalar_like(x, 0), x) : x; };
  labels = counted(labels);
  require_within(labels, 0, classes - 1, "label");

  Value weights = full(graph, {logarithms.dtype(), shape}, 1);
  if (const Value table = call.optional_input(2)) {
    const Message mismatch{"expected a weight for each of ", classes, " classes, not ", table.shape()};
    weights = gather(require_shape(widened(table), {classes}, mismatch), {labels});
  }
  Values indices;
  for (std::int64_t axis = 0; axis < labels.rank(); ++axis) indices.push_back(coordinate(graph, shape, axis));
  indices.push_back(labels);
  const Value losses = counted(-gather(by_class, indices) * weights);

  using enum Reduction;
  const auto reduction = call.choice<Reduction>("reduction", {{"mean", kMean}, {"sum", kSum}, {"none", kNone}});
  if (reduction == kNone) return losses;
  const Ints axes = axes_between(0, labels.rank());
  const Value total = sum(losses, axes);
  return reduction == kSum ? total : total / sum(counted(weights), axes);
}

Value negative_log_likelihood(Call& call) {
  expect_rank(call.input(0), 2);
  return cast(likelihood_loss(call, widened(call.input(0))), call.input(0).dtype());
}

Values softmax_cross_entropy(Call& call) {
  const Value scores = call.input(0);
  expect_rank(scores, 2);
  const Value logarithms = log_softmax(widened(scores), {1});
  return {cast(likelihood_loss(call, logarithms), scores.dtype()), cast(logarithms, scores.dtype())};
}

}  // namespace

Operators loss_operators() {
  return {
      {"NegativeLogLikelihoodLoss", negative_log_likelihood},
      {"SoftmaxCrossEntropyLoss", softmax_cross_entropy},
  };
}

}  // namespace kiln::onnx
