#include "ops/batched_attention.h"

#include <algorithm>

#include "ops/operands.h"
#include "ops/rearranging.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

/// `x`, broadcast to the axes `batch` before its last three, which are then merged into one.
Value with_one_batch_axis(Value x, const Shape& batch) {
  x = with_rank(x, 4);
  Shape shape = batch;
  shape.insert(shape.end(), x.shape().end() - 3, x.shape().end());
  return reshape(broadcast_to(x, shape), {product(batch), x.dim(-3), x.dim(-2), x.dim(-1)});
}

}  // namespace

Attended attend_in_batches(std::array<Value, 3> operands, Value mask, bool is_causal, std::optional<double> scale,
                           const std::function<Value(Value)>& modify_weights) {
  Shape batch;
  std::int64_t rank = 0;
  for (const Value& x : operands) {
    expect_rank(x, 2);
    if (x.rank() > 3) batch = broadcast_shapes(batch, {x.shape().begin(), x.shape().end() - 3});
    rank = std::max(rank, x.rank());
  }
  if (batch.empty()) batch = {1};
  for (Value& x : operands) x = with_one_batch_axis(x, batch);
  auto& [queries, keys, values] = operands;
  if (queries.dim(1) == 1)
    queries = broadcast_to(queries, {queries.dim(0), keys.dim(1), queries.dim(2), queries.dim(3)});

  Attention attention{.scale = scale, .modify_weights = modify_weights};
  if (mask) {
    if (is_integer(mask.dtype())) fail("the mask must be bools or floats, not ", mask.type());
    if (batch.size() > 1) mask = with_one_batch_axis(mask, batch);
    (mask.dtype() == DType::kBool ? attention.visible : attention.bias) = mask;
    attention.zero_if_blind = true;
  }
  if (is_causal) {
    const Value positions = expand_dims(iota(queries.graph(), queries.dim(2)), {0});
    attention.visible = both_masks(attention.visible, band_mask(positions, keys.dim(2), {.after = 0}));
  }
  Attended steps = attend(queries, keys, values, attention);
  Shape shape = batch;
  shape.insert(shape.end(), steps.output.shape().begin() + 1, steps.output.shape().end());
  steps.output = reshape(steps.output, {shape.end() - rank, shape.end()});
  return steps;
}

}  // namespace kiln::ops
