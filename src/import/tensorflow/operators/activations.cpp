// Activations, and the losses that are made of them.
#include "import/tensorflow/operators/operators.h"
#include "ops/lookups.h"
#include "ops/nonlinearities.h"
#include "ops/rectifiers.h"
#include "ops/requirements.h"
#include "ops/statistics.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;

/// For formulas, which would otherwise round each step to a 16-bit float.
template <Value (*kFormula)(Value)>
Value in_compute_type(Call& call) {
  return cast(kFormula(widened(call.input(0))), call.input(0).dtype());
}

Value unit_elu(Value x) { return elu(x, 1); }
Value log_softmax_of_rows(Value x) { return log_softmax(x, {-1}); }
Value half_sum_of_squares(Value x) { return sum(flattened(x * x), {0}) * 0.5; }

/// Gives the loss of each row, and its gradient.
Values dense_cross_entropy(Call& call) {
  const Value labels = call.input(1);
  const Value logits = broadcast_to(call.input(0), broadcast_shapes(call.input(0).shape(), labels.shape()));
  const Value loss = -sum(widened(labels) * log_softmax_of_rows(widened(logits)), {-1});
  return {cast(loss, logits.dtype()), softmax(logits, {-1}) - labels};
}

Values sparse_cross_entropy(Call& call) {
  const Value logits = call.input(0);
  require_within(cast(call.input(1), DType::kInt64), 0, logits.dim(-1) - 1, "label");
  const Value chosen = one_hot(call.input(1), logits.dim(-1), -1);
  const Value terms = log_softmax_of_rows(widened(logits));
  const Value loss = -sum(where(chosen, terms, scalar_like(terms, 0)), {-1});
  return {cast(loss, logits.dtype()), softmax(logits, {-1}) - cast(chosen, logits.dtype())};
}

}  // namespace

Operators activation_operators() {
  return {
      {"Elu", in_compute_type<unit_elu>},
      {"L2Loss", in_compute_type<half_sum_of_squares>},
      {"LeakyRelu", [](Call& call) { return leaky_relu(call.input(0), call.real("alpha", 0.2)); }},
      {"LogSoftmax", in_compute_type<log_softmax_of_rows>},
      {"Relu", unary<relu>},
      {"Relu6", [](Call& call) { return clamp(call.input(0), 0, 6); }},
      {"Selu", in_compute_type<standard_selu>},
      {"Sigmoid", unary<sigmoid>},
      {"Softmax", [](Call& call) { return softmax(call.input(0), {-1}); }},
      {"SoftmaxCrossEntropyWithLogits", dense_cross_entropy},
      {"Softplus", in_compute_type<softplus>},
      {"Softsign", in_compute_type<softsign>},
      {"SparseSoftmaxCrossEntropyWithLogits", sparse_cross_entropy},
  };
}

}  // namespace kiln::tensorflow
