// Each is the composite of ops/windowed.h between two transposes, which cancel those in its body.
#include "ops/channels_last.h"

#include "ops/control.h"
#include "ops/joining.h"
#include "ops/transposed_conv.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops::channels_last {
namespace {

Value to_first(Value x) { return move_axis(x, -1, 1); }
Value to_last(Value x) { return move_axis(x, 1, -1); }

Shape kernel_sizes(Value x, Value weights) {
  if (x.rank() < 3 || weights.rank() != x.rank()) fail("cannot convolve ", x.shape(), " with ", weights.shape());
  return {weights.shape().begin(), weights.shape().end() - 2};
}

/// From [sizes..., a, b] to [b, a, sizes...].
Value sizes_last(Value weights) { return move_axis(move_axis(weights, -2, 0), -1, 0); }

Pooling pooling_of(Value x, const Shape& sizes, const Sweep& sweep) {
  return {sizes, sliding_of(sweep, spatial_extents(x), sizes)};
}

Dim window_reach(const Dim& size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

}  // namespace

Shape spatial_extents(Value x) {
  if (x.rank() < 3) fail("expected a batch of images, not ", x.shape());
  return {x.shape().begin() + 1, x.shape().end() - 1};
}

Sliding sliding_of(const Sweep& sweep, const Shape& extents, const Shape& sizes) {
  const std::size_t count = extents.size();
  const auto completed = [&]<typename List>(const List& list, int fallback) {
    if (!list.empty() && list.size() != count) fail(list, " does not suit a window on an image of ", extents);
    return list.empty() ? List(count, fallback) : list;
  };
  if (sizes.size() != count) fail("a window of ", sizes, " does not suit an image of ", extents);
  Sliding sliding{completed(sweep.strides, 1), completed(sweep.dilations, 1), completed(sweep.before, 0),
                  completed(sweep.after, 0)};
  for (std::size_t i = 0; i < count; ++i) {
    if (sliding.strides[i] < 1 || sliding.dilations[i] < 1) {
      fail("the strides ", sliding.strides, " and dilations ", sliding.dilations, " must be positive");
    }
    if (!sweep.same) continue;
    const Dim last_start = (ceil_div(extents[i], sliding.strides[i]) - 1) * sliding.strides[i];
    const Dim total = max(last_start + window_reach(sizes[i], sliding.dilations[i]) - extents[i], 0);
    sliding.before[i] = floor_div(total, 2);
    sliding.after[i] = total - sliding.before[i];
  }
  return sliding;
}

Value conv(Value x, Value weights, const Sweep& sweep) {
  const Sliding sliding = sliding_of(sweep, spatial_extents(x), kernel_sizes(x, weights));
  const Dim groups = weights.dim(-2) == 0 ? 1 : exact_div(x.dim(-1), weights.dim(-2)).value_or(1);
  return to_last(ops::conv(to_first(x), sizes_last(weights), sliding, groups.is_constant() ? groups.value() : 1));
}

Value depthwise_conv(Value x, Value weights, const Sweep& sweep) {
  Shape shape = kernel_sizes(x, weights);
  const Sliding sliding = sliding_of(sweep, spatial_extents(x), shape);
  shape.insert(shape.end(), {1, weights.dim(-2) * weights.dim(-1)});
  return to_last(ops::conv(to_first(x), sizes_last(reshape(weights, shape)), sliding, weights.dim(-2).value()));
}

Value conv_transpose(Value x, Value weights, const Shape& extents, const Sweep& sweep, std::int64_t groups) {
  const Shape sizes = kernel_sizes(x, weights);
  Sliding sliding = sliding_of(sweep, extents, sizes);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Dim reach = window_reach(sizes[i], sliding.dilations[i]);
    const Dim windows = floor_div(sliding.before[i] + extents[i] + sliding.after[i] - reach, sliding.strides[i]) + 1;
    require(x.graph(), windows - x.dim(i + 1),
            {"a convolution of an image of ", extents, " does not give ", spatial_extents(x)});
    sliding.after[i] = (x.dim(i + 1) - 1) * sliding.strides[i] + reach - sliding.before[i] - extents[i];
  }
  return to_last(ops::conv_transpose(to_first(x), sizes_last(weights), sliding, groups));
}

Value max_pool(Value x, const Shape& sizes, const Sweep& sweep) {
  const Pooling pooling = pooling_of(x, sizes, sweep);
  return to_last(ops::max_pool(to_first(x), pooling));
}

Value average_pool(Value x, const Shape& sizes, const Sweep& sweep) {
  const Pooling pooling = pooling_of(x, sizes, sweep);
  return to_last(ops::average_pool(to_first(x), pooling, false));
}

Value patches(Value x, Value fill, const Shape& sizes, const Sweep& sweep) {
  Sliding sliding = sliding_of(sweep, spatial_extents(x), sizes);
  for (Shape* amounts : {&sliding.before, &sliding.after}) {
    amounts->insert(amounts->begin(), 0);
    amounts->push_back(0);
  }
  const Value padded = pad(x, fill, sliding.before, sliding.after);
  const Value windows = window(padded, axes_between(1, x.rank() - 1), sizes, sliding.strides, sliding.dilations);
  return move_axis(windows, x.rank() - 1, -1);
}

}  // namespace kiln::ops::channels_last
