// Operators that scale elements by statistics of their neighbours.
#include "import/paddle/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/norms.h"
#include "ops/statistics.h"

namespace kiln::paddle {
namespace {

using namespace ops;

double epsilon_of(Call& call) { return call.real("epsilon", 1e-5); }

/// Applies the scale and the bias, which are inputs 1 and 2 and may be absent, in `shape`. Gives the first input's
/// type.
Value affine(Call& call, Value y, const Shape& shape) {
  if (const Value scale = call.optional_input(1)) y = y * reshape(cast(scale, y.dtype()), shape);
  if (const Value bias = call.optional_input(2)) y = y + reshape(cast(bias, y.dtype()), shape);
  return cast(y, call.input(0).dtype());
}

Value affine_by_channel(Call& call, Value y) {
  Shape shape(y.rank() - 1, 1);
  shape[0] = y.dim(1);
  return in_data_format(call, affine(call, y, shape));
}

Value normalize_batch(Call& call) {
  call.ignore("momentum");
  call.ignore_input(5);
  const Value x = channels_first(call);
  const auto vector_or = [&](std::size_t position, double fallback) {
    return call.optional_input(position) ? call.input(position) : full(call.graph(), call.input(1).type(), fallback);
  };
  Value average = call.input(1);
  Value spread = call.input(2);
  const bool trains = call.flag("trainable_statistics") || !call.flag("is_test", true);
  if (!call.flag("use_global_stats") && trains) {
    Ints axes = axes_between(1, x.rank());
    axes[0] = 0;
    average = mean(widened(x), axes);
    spread = squeeze(variance(widened(x), axes), axes);
  }
  return in_data_format(call, batch_norm(x, vector_or(3, 1), vector_or(4, 0), average, spread, epsilon_of(call)));
}

Value normalize_layer(Call& call) {
  const Value x = widened(call.input(0));
  const std::int64_t first = normalize_axis(call.integer("begin_norm_axis", 1), x.rank());
  return affine(call, standardize(x, axes_between(first, x.rank()), epsilon_of(call)),
                {x.shape().begin() + first, x.shape().end()});
}

Value normalize_instance(Call& call) {
  const Value x = widened(channels_first(call));
  return affine_by_channel(call, standardize(x, axes_between(2, x.rank()), epsilon_of(call)));
}

Value normalize_groups(Call& call) {
  const Value x = widened(channels_first(call));
  return affine_by_channel(call, reshape(standardize_groups(x, call.integer("groups"), epsilon_of(call)), x.shape()));
}

Value normalize_locally(Call& call) {
  const Value x = channels_first(call);
  const std::int64_t size = call.integer("n", 5);
  if (size < 1) fail("n must be positive, not ", size);
  const Value energy = sum_of_squares_near(x, 1, (size - 1) / 2, size / 2) * call.real("alpha") + call.real("k");
  return in_data_format(call, x * power(energy, scalar_like(x, -call.real("beta"))));
}

}  // namespace

Operators normalization_operators() {
  return {
      {"affine_channel", [](Call& call) { return affine_by_channel(call, channels_first(call)); }},
      {"batch_norm", normalize_batch},
      {"group_norm", normalize_groups},
      {"instance_norm", normalize_instance},
      {"layer_norm", normalize_layer},
      {"lrn", normalize_locally},
      {"sync_batch_norm", normalize_batch},
  };
}

}  // namespace kiln::paddle
