#include "ops/training_mode.h"

#include <cmath>

#include "ops/operands.h"
#include "ops/ops.h"
#include "ops/registry.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Values dropout_body(const Values& operands, const Attributes& attributes) {
  const double rate = attributes.real("rate");
  const Value kept = dropout_mask({operands[1], operands[2]}, operands[0].shape(), rate);
  const Value scaled = widened(operands[0]) * (rate == 1 ? 0 : 1 / (1 - rate));
  return {cast(where(kept, scaled, scalar_like(scaled, 0)), operands[0].dtype())};
}

/// The statistics of each channel. Every use builds them anew, and the copies merge.
struct Batch {
  explicit Batch(Value given) : x(widened(given)) {
    expect_rank(x, 2);
    axes = axes_between(1, x.rank());
    axes[0] = 0;
    count = cast(dimension(x.graph(), product(permuted(x.shape(), axes))), x.dtype());
    center = total(x) / count;
    centered = x - center;
    spread = total(centered * centered) / count;
  }

  /// Over each channel. An error here shifts a whole channel, so only the sums of lines are taken in float32.
  Value total(Value terms) const {
    const Value lines = terms.rank() > 2 ? sum(terms, {-1}, kKeepDims) : terms;
    return cast(sum(cast(lines, DType::kFloat64), axes, kKeepDims), terms.dtype());
  }

  Value channels(Value vector) const { return per_channel(cast(vector, x.dtype()), x); }
  Value inverse_deviation(const Attributes& attributes) const {
    return 1.0 / sqrt(spread + attributes.real("epsilon"));
  }

  Value x;
  Ints axes;
  Value count;
  Value center;
  Value centered;
  Value spread;
};

Values batch_norm_body(const Values& operands, const Attributes& attributes) {
  const Batch batch(operands[0]);
  for (const Value& running : {operands[3], operands[4]}) per_channel(running, batch.x);  // checks the shape
  const Value factor = batch.inverse_deviation(attributes);
  const Value scaled = batch.centered * (factor * batch.channels(operands[1]));
  return {cast(scaled + batch.channels(operands[2]), operands[0].dtype())};
}

// Two sums serve all three gradients.
Values batch_norm_gradient(const Node& node, Value gradient) {
  const Values& operands = node.operands;
  const Batch batch(operands[0]);
  gradient = widened(gradient);
  const Value factor = batch.inverse_deviation(node.attributes);
  const Value of_bias = batch.total(gradient);
  const Value of_scale = batch.total(gradient * batch.centered) * factor;
  const Value shifted = gradient - of_bias / batch.count;
  const Value residue = shifted - batch.centered * (of_scale * factor / batch.count);
  return {cast(residue * (factor * batch.channels(operands[1])), operands[0].dtype()),
          cast(reshape(of_scale, operands[1].shape()), operands[1].dtype()),
          cast(reshape(of_bias, operands[2].shape()), operands[2].dtype())};
}

const Op kDropout{.name = "dropout", .arity = 3, .body = dropout_body};
const Op kBatchNorm{
    .name = "training_batch_norm", .arity = 5, .body = batch_norm_body, .gradient = batch_norm_gradient};

}  // namespace

Family training_ops() { return {&kDropout, &kBatchNorm}; }

Value dropout_mask(const Words& key, const Shape& shape, double rate) {
  if (!(rate >= 0 && rate <= 1)) fail("the rate of a dropout must be from 0 to 1");
  const Value draws = random_uniform(key, {DType::kFloat32, shape});
  return less_equal(scalar_like(draws, rate), draws);
}

Value dropout(Value x, const Words& key, double rate) {
  return rate == 0 ? x : emit(kDropout, {x, key[0], key[1]}, {{"rate", rate}});
}

Value training_batch_norm(Value x, Value scale, Value bias, Value mean, Value variance, double epsilon,
                          double momentum) {
  return emit(kBatchNorm, {x, scale, bias, mean, variance}, {{"epsilon", epsilon}, {"momentum", momentum}});
}

bool is_training_batch_norm(const Node& node) { return node.op == &kBatchNorm; }

Values moved_statistics(Value x, Value mean, Value variance, double momentum) {
  const Batch batch(x);
  const auto moved = [&](Value running, Value present) {
    const Value kept = cast(running, present.dtype()) * (1 - momentum);
    return cast(reshape(present, running.shape()) * momentum + kept, running.dtype());
  };
  const Value correction = batch.count / (batch.count - 1);
  return {moved(mean, batch.center), moved(variance, batch.spread * correction)};
}

Value for_inference(const Node& node, const Values& operands) {
  if (node.op == &kDropout) return operands[0];
  if (node.op != &kBatchNorm) return {};
  return batch_norm(operands[0], operands[1], operands[2], operands[3], operands[4], node.attributes.real("epsilon"));
}

}  // namespace kiln::ops
