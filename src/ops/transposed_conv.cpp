// Along an axis of stride s, the outputs at s*q + r use only the taps at s*t + r. So each phase r is an ordinary
// convolution, and all of them together are one with more output channels, which are then interleaved. That does none
// of the work that spreading the input out with zeros would.
#include "ops/transposed_conv.h"

#include <algorithm>

#include "ops/borders.h"
#include "ops/control.h"
#include "ops/joining.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

constexpr std::int64_t kLeastOutputsOfPhase = 32;
/// Each is a kernel.
constexpr std::int64_t kMostPhases = 8;
constexpr double kLeastWaste = 1.4;

Value resized(Value x, std::int64_t axis, const Dim& extent) {
  Shape after(x.rank());
  after[axis] = extent - x.dim(axis);
  return pad_or_crop(x, scalar_like(x, 0), Shape(x.rank()), after);
}

/// Gives the axes from `axis` on, `count` of them, the extents `parts` instead.
Value regrouped(Value x, std::int64_t axis, std::int64_t count, const Shape& parts) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis, shape.begin() + axis + count), parts.begin(), parts.end());
  return reshape(x, shape);
}

Dim reach(const Dim& size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

/// Splits an axis of taps into [taps of one phase, reversed; phases].
Value split_phases(Value weights, std::int64_t axis, std::int64_t stride, std::int64_t dilation) {
  const Dim size = weights.dim(axis);
  const Dim taps = ceil_div(reach(size, dilation), stride);
  weights = regrouped(resized(expand_dims(weights, {axis + 1}), axis + 1, dilation), axis, 2, {size * dilation});
  weights = regrouped(resized(weights, axis, taps * stride), axis, 1, {taps, stride});
  return slice_axis(weights, axis, taps - 1, taps, -1);
}

/// The weights of the convolution: [groups * phases * outputs of a group, channels / groups, taps...].
Value phase_weights(Value weights, const Sliding& sliding, std::int64_t groups) {
  const std::int64_t spatial = weights.rank() - 2;
  weights = regrouped(weights, 0, 1, {groups, floor_div(weights.dim(0), groups)});
  Ints phases{0};
  Ints taps{1};
  for (std::int64_t i = 0; i < spatial; ++i) {
    weights = split_phases(weights, 3 + 2 * i, sliding.strides[i], sliding.dilations[i]);
    taps.push_back(3 + 2 * i);
    phases.push_back(4 + 2 * i);
  }
  phases.push_back(2);
  const Dim outputs = product(permuted(weights.shape(), phases));
  phases.insert(phases.end(), taps.begin(), taps.end());
  return regrouped(transpose(weights, phases), 0, spatial + 2, {outputs});
}

/// From the convolution's result to [batch, outputs, spatial * stride...]. The outputs of a phase lie side by side, so
/// this moves whole vectors.
Value interleaved(Value y, std::int64_t groups, const Dim& outputs_of_group, const Ints& strides) {
  const std::int64_t spatial = strides.size();
  Shape channels = to_shape(strides);
  channels.insert(channels.begin(), groups);
  channels.push_back(outputs_of_group);
  Ints order{0, 1, 2 + spatial};
  Shape shape{y.dim(0), groups * outputs_of_group};
  for (std::int64_t i = 0; i < spatial; ++i) {
    order.insert(order.end(), {3 + spatial + i, 2 + i});
    shape.push_back(y.dim(2 + i) * strides[i]);
  }
  return reshape(transpose(regrouped(y, 1, 1, channels), order), shape);
}

/// The same convolution, as one for each phase, without the taps that only fill the phase up.
Value by_phases(Value x, Value kernel, const Shape& sizes, const Sliding& outer, const Sliding& inner) {
  const std::int64_t spatial = std::ssize(sizes);
  Shape before = inner.before;
  Shape after = inner.after;
  for (Shape* amounts : {&before, &after}) amounts->insert(amounts->begin(), 2, 0);
  x = pad(x, scalar_like(x, 0), before, after);
  const Shape phases = to_shape(outer.strides);
  const Dim outputs = floor_div(kernel.dim(0), product(phases));
  Values parts;
  for (std::int64_t phase = 0; phase < product(phases).value(); ++phase) {
    Value image = x;
    Value taps = slice_axis(kernel, 0, outputs * phase, outputs);
    Type result{x.dtype(), {x.dim(0), outputs}};
    for (std::int64_t i = 0; i < spatial; ++i) {
      const Dim own = ceil_div(sizes[i] - unflatten(phase, phases)[i], phases[i]);
      const Dim empty = kernel.dim(i + 2) - own;
      taps = slice_axis(taps, i + 2, empty, own);
      image = slice_axis(image, i + 2, empty, x.dim(i + 2) - empty);
      result.shape.push_back(x.dim(i + 2) - kernel.dim(i + 2) + 1);
    }
    const Sliding plain{inner.strides, inner.dilations, Shape(spatial), Shape(spatial)};
    parts.push_back(product(taps.shape()) == 0 ? full(x.graph(), result, 0) : conv(image, taps, plain));
  }
  return concat(parts, 1);
}

/// Whether enough taps are empty, and each phase has enough outputs to fill a tile.
bool gains_by_phases(Value weights, Value kernel, const Sliding& sliding, std::int64_t groups) {
  if (groups != 1 || !is_static(weights.shape()) || std::ranges::max(sliding.dilations) > 1) return false;
  return weights.dim(1).value() >= kLeastOutputsOfPhase && product(to_shape(sliding.strides)).value() <= kMostPhases &&
         product(kernel.shape()).value() > kLeastWaste * product(weights.shape()).value();
}

}  // namespace

Value conv_transpose(Value x, Value weights, const Sliding& sliding, std::int64_t groups) {
  const Message mismatch{"cannot convolve ", x.shape(), " with the transposed ", weights.shape(),
                         cat(" in ", groups, " groups")};
  require(x.graph(), x.rank() != weights.rank() || x.rank() < 3 || groups < 1, mismatch);
  require(x.graph(), x.dim(1) - weights.dim(0), mismatch);
  require(x.graph(), mod(weights.dim(0), groups), mismatch);
  if (std::min(std::ranges::min(sliding.strides), std::ranges::min(sliding.dilations)) < 1) {
    fail("the strides ", sliding.strides, " and dilations ", sliding.dilations, " must be positive");
  }

  const Value kernel = phase_weights(weights, sliding, groups);
  const Ints ones(x.rank() - 2, 1);
  // Rows of the convolution that would be cropped away whole are not computed.
  Sliding inner{ones, ones};
  Shape before(2);
  Shape after(2);
  for (std::size_t i = 0; i < ones.size(); ++i) {
    const std::int64_t stride = sliding.strides[i];
    const Dim margin = kernel.dim(i + 2) - 1;
    const Dim whole = (x.dim(i + 2) - 1) * stride + reach(weights.dim(i + 2), sliding.dilations[i]);
    const auto crop = [&](const Dim& amount, Shape& padding) {
      const Dim rows = amount.is_constant() ? min(floor_div(max(amount, 0), stride), margin) : 0;
      padding.push_back(margin - rows);
      return rows * stride - amount;
    };
    before.push_back(crop(sliding.before[i], inner.before));
    after.push_back(crop(sliding.after[i] + (x.dim(i + 2) + margin) * stride - whole, inner.after));
  }
  const Value phases = gains_by_phases(weights, kernel, sliding, groups)
                           ? by_phases(x, kernel, {weights.shape().begin() + 2, weights.shape().end()}, sliding, inner)
                           : conv(x, kernel, inner, groups);
  const Value y = interleaved(phases, groups, weights.dim(1), sliding.strides);
  return pad_or_crop(y, scalar_like(y, 0), before, after);
}

}  // namespace kiln::ops
