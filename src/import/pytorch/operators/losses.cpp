// Losses.
#include "import/pytorch/operators/operators.h"
#include "ops/nonlinearities.h"
#include "ops/norms.h"
#include "ops/ordering.h"
#include "ops/statistics.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

enum Reduction { kNone, kMean, kSum };

Value total_of(Value x) { return sum(x, axes_between(0, x.rank())); }

/// A mean divides by the sum of `weights`, or without them by the number of losses.
Value reduced_loss(Call& call, Value losses, Value weights = {}) {
  const std::int64_t reduction = call.integer("reduction", kMean);
  if (reduction != kMean) return reduction == kSum ? total_of(losses) : losses;
  return weights ? total_of(losses) / total_of(weights) : mean(losses, axes_between(0, losses.rank()));
}

Value residual(Call& call) { return abs(call.operand() - call.operand("target")); }

Value huber(Value error, double limit) {
  return where(less(error, scalar_like(error, limit)), error * error * 0.5, (error - limit / 2) * limit);
}

Value smooth_absolute_error(Call& call) {
  const double beta = call.real("beta", 1);
  return reduced_loss(call, beta == 0 ? residual(call) : huber(residual(call), beta) / beta);
}

Value binary_entropy_of_logits(Call& call) {
  const Value x = call.operand();
  const Value target = call.operand("target");
  const Value losses = target * call.operand("pos_weight", 1) * softplus(-x) + (1.0 - target) * softplus(x);
  return reduced_loss(call, losses * call.operand("weight", 1));
}

template <bool kFromLogits>
Value class_loss(Call& call) {
  const std::int64_t axis = call.self().rank() > 1 ? 1 : 0;
  const Value logs = move_axis(kFromLogits ? log_softmax(call.operand(), {axis}) : call.operand(), axis, -1);
  const Value weights = broadcast_to(call.operand("weight", 1), {logs.dim(-1)});
  const Value ignored = call.tensor_as("ignore_index", DType::kInt64, -100);
  const double smoothing = call.real("label_smoothing", 0);
  const auto smoothed = [&](Value losses) {
    return smoothing == 0 ? losses : losses * (1 - smoothing) - mean(logs * weights, {-1}) * smoothing;
  };
  const Value target = call.tensor("target");
  if (is_float(target.dtype())) {
    return reduced_loss(call, smoothed(-sum(logs * weights * move_axis(call.operand("target"), axis, -1), {-1})));
  }
  const Value is_ignored = equal(cast(target, DType::kInt64), ignored);
  const Value classes = where(is_ignored, scalar_like(target, 0), target);
  const Value weight = gather(weights, {classes});
  const Value losses = smoothed(-squeeze(take_along(logs, expand_dims(classes, {-1}), -1), {-1}) * weight);
  const Value zero = scalar_like(losses, 0);
  return reduced_loss(call, where(is_ignored, zero, losses), where(is_ignored, zero, weight));
}

Value binary_entropy(Call& call) {
  // PyTorch's bound, which keeps the loss finite.
  const auto bounded_log = [](Value x) { return maximum(log(x), scalar_like(x, -100)); };
  const Value x = call.operand();
  const Value target = call.operand("target");
  return reduced_loss(call,
                      ((target - 1) * bounded_log(1.0 - x) - target * bounded_log(x)) * call.operand("weight", 1));
}

Value divergence(Call& call) {
  const Value x = call.operand();
  const Value target = call.operand("target");
  if (call.flag("log_target")) return reduced_loss(call, exp(target) * (target - x));
  return reduced_loss(call, where(equal(target, scalar_like(x, 0)), target, target * log(target)) - target * x);
}

Value ranking_loss(Call& call) {
  const Value lead = call.operand("target") * (call.operand("input1") - call.operand("input2"));
  return reduced_loss(call, relu(call.operand("margin", 0) - lead));
}

Value triplet_loss(Call& call) {
  const auto distance = [&](const char* a, const char* b) {
    return vector_norm(call.operand(a) - call.operand(b) + call.real("eps", 1e-6), call.real("p", 2), {-1});
  };
  Value far = distance("anchor", "negative");
  if (call.flag("swap")) far = minimum(far, distance("positive", "negative"));
  return reduced_loss(call, relu(call.operand("margin", 1) + distance("anchor", "positive") - far));
}

}  // namespace

Operators loss_operators() {
  return {
      {"binary_cross_entropy", binary_entropy},
      {"binary_cross_entropy_with_logits", binary_entropy_of_logits},
      {"cross_entropy_loss", class_loss<true>},
      {"huber_loss", [](Call& call) { return reduced_loss(call, huber(residual(call), call.real("delta", 1))); }},
      {"kl_div", divergence},
      {"l1_loss", [](Call& call) { return reduced_loss(call, residual(call)); }},
      {"margin_ranking_loss", ranking_loss},
      {"mse_loss", [](Call& call) { return reduced_loss(call, residual(call) * residual(call)); }},
      {"nll_loss_nd", class_loss<false>},
      {"smooth_l1_loss", smooth_absolute_error},
      {"soft_margin_loss",
       [](Call& call) { return reduced_loss(call, softplus(-call.operand() * call.operand("target"))); }},
      {"triplet_margin_loss", triplet_loss},
  };
}

}  // namespace kiln::pytorch
