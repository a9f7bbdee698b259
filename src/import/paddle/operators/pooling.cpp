// Pools.
#include <cfloat>

#include "import/paddle/operators/operators.h"
#include "ops/adaptive_pool.h"

namespace kiln::paddle {
namespace {

using namespace ops;

/// With `ceil_mode` even a window that starts beyond the image counts. Without, an image that is smaller than the
/// window still has one.
Pooling pooling_of(Call& call, Value x, const Shape& sizes) {
  Sliding sliding = sliding_of(call, x, sizes);
  const bool rounds_up = call.flag("ceil_mode");
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Dim room = sliding.before[i] + x.dim(i + 2) + sliding.after[i] - (sizes[i] - 1) * sliding.dilations[i] - 1;
    Dim& after = sliding.after[i];
    if (rounds_up) {
      after = after + mod(-room, sliding.strides[i]);
    } else if (room.is_constant() && room.value() < 0 && -room.value() < sliding.strides[i]) {
      after = after - room;
    }
  }
  return {sizes, sliding};
}

/// A window with none of the image in it gives the least finite number.
Value greatest_in_windows(Value x, const Pooling& pooling) {
  const Value y = max_pool(x, pooling);
  for (std::size_t i = 0; i < pooling.sizes.size(); ++i) {
    if (!provably_at_most(pooling.sliding.after[i] + 1, pooling.sizes[i])) return maximum(y, scalar_like(y, -FLT_MAX));
  }
  return y;
}

/// Paddle counts as much padding after the image as there is before it, whatever is there.
Value mean_with_padding(Value x, Pooling rest) {
  if (rest.sliding.before == rest.sliding.after) return average_pool(x, rest, true);
  Shape before(2);
  Shape after(2);
  for (std::size_t i = 0; i < rest.sizes.size(); ++i) {
    before.push_back(std::exchange(rest.sliding.before[i], 0));
    after.push_back(min(before.back(), rest.sliding.after[i]));
    rest.sliding.after[i] = rest.sliding.after[i] - after.back();
  }
  return average_pool(pad(x, scalar_like(x, 0), before, after), rest, false);
}

/// The extents of the result, if the attributes give those in place of a window.
std::optional<Shape> adaptive_extents(Call& call, Value x, const Shape& sizes) {
  const bool is_adaptive = call.flag("adaptive");
  const bool is_global = call.flag("global_pooling");
  if (!is_adaptive && !is_global) return std::nullopt;
  call.ignore({"strides", "paddings", "dilations", "padding_algorithm", "ceil_mode"});
  return is_global ? Shape(x.rank() - 2, 1) : sizes;
}

Value pool_image(Call& call) {
  const Value x = channels_first(call);
  const Shape sizes = call.evaluator().offsets(call.list(1, "kernel_size"));
  const bool takes_max = call.choice<bool>("pooling_type", {{"max", true}, {"avg", false}});
  const bool counts_padding = !call.flag("exclusive", true);
  if (const std::optional<Shape> extents = adaptive_extents(call, x, sizes)) {
    return in_data_format(call, takes_max ? adaptive_max_pool(x, *extents) : adaptive_average_pool(x, *extents));
  }
  const Pooling pooling = pooling_of(call, x, sizes);
  if (takes_max) return in_data_format(call, greatest_in_windows(x, pooling));
  return in_data_format(call, counts_padding ? mean_with_padding(x, pooling) : average_pool(x, pooling, false));
}

Values pool_with_positions(Call& call) {
  const Value x = channels_first(call);
  const Shape sizes = to_shape(call.integers("kernel_size"));
  if (const std::optional<Shape> extents = adaptive_extents(call, x, sizes)) {
    return {adaptive_max_pool(x, *extents), cast(adaptive_max_pool_positions(x, *extents), DType::kInt32)};
  }
  const Pooling pooling = pooling_of(call, x, sizes);
  return {greatest_in_windows(x, pooling), cast(max_pool_positions(x, pooling), DType::kInt32)};
}

/// Puts each element back where a max pool found it.
Value unpool_image(Call& call) {
  call.ignore({"ksize", "strides", "padding", "unpooling_type"});  // they went into the output size
  const Value x = of_rank(channels_first(call), 4);
  const Shape extents = call.evaluator().extents(call.list(2, "output_size"));
  if (extents.size() != 2) fail("expected a height and a width, not ", extents);
  const Value planes = full(call.graph(), {x.dtype(), {x.dim(0), x.dim(1), product(extents)}}, 0);
  const Values places{coordinate(call.graph(), x.shape(), 0), coordinate(call.graph(), x.shape(), 1), call.input(1)};
  return in_data_format(call, reshape(scatter(planes, x, places), {x.dim(0), x.dim(1), extents[0], extents[1]}));
}

}  // namespace

Operators pooling_operators() {
  return {{"max_pool2d_with_index", pool_with_positions},
          {"max_pool3d_with_index", pool_with_positions},
          {"pool2d", pool_image},
          {"pool3d", pool_image},
          {"unpool", unpool_image}};
}

}  // namespace kiln::paddle
