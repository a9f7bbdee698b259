// Each body works with channels last, between two transposes. Those of neighbouring layers cancel.
#include "ops/windowed.h"

#include <algorithm>

#include "ops/control.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/pool_gradients.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/transposed_conv.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Attributes attributes_of(const Sliding& sliding) {
  return {{"strides", sliding.strides},
          {"dilations", sliding.dilations},
          {"before", sliding.before},
          {"after", sliding.after}};
}

Attributes attributes_of(const Pooling& pooling) {
  Attributes attributes = attributes_of(pooling.sliding);
  attributes.set("sizes", pooling.sizes);
  attributes.set("ceil_mode", Dim(pooling.ceil_mode));
  return attributes;
}

void expect_spatial_axes(Value x, const Shape& sizes, const Sliding& sliding) {
  for (const std::size_t count :
       {sizes.size(), sliding.strides.size(), sliding.dilations.size(), sliding.before.size(), sliding.after.size()}) {
    if (count + 2 != x.rank()) fail("a window over ", count, " spatial axes does not suit ", x.shape());
  }
  if (std::ranges::any_of(sliding.strides, [](std::int64_t stride) { return stride < 1; })) {
    fail("the strides ", sliding.strides, " must be positive");
  }
}

Sliding sliding_of(const Attributes& attributes, Value x, const Shape& sizes) {
  Sliding sliding{attributes.integers("strides"), attributes.integers("dilations"), attributes.dims("before"),
                  attributes.dims("after")};
  expect_spatial_axes(x, sizes, sliding);
  return sliding;
}

Ints axes_from(std::int64_t first, std::int64_t count) { return axes_between(first, first + count); }

Value pad_spatial(Value x, Value fill, Shape before, Shape after) {
  before.insert(before.begin(), 2, 0);
  after.insert(after.begin(), 2, 0);
  return pad(x, fill, before, after);
}

Dim reach(const Dim& size, std::int64_t dilation) { return (size - 1) * dilation + 1; }

/// The labels of a convolution's axes. There is one for the group only if there are several.
struct Labels {
  Labels(std::int64_t spatial, std::int64_t groups)
      : position(letters(0, spatial + 1)),
        channel(letters(spatial + 1, 1)),
        taps(letters(spatial + 2, spatial)),
        group(groups > 1 ? letters(2 * spatial + 2, 1) : ""),
        output(letters(2 * spatial + 3, 1)) {}

  std::string windows() const { return position + group + channel + taps; }
  std::string weights() const { return group + output + channel + taps; }
  std::string result() const { return position + group + output; }

  std::string position, channel, taps, group, output;
};

Value in_groups(Value x, std::int64_t axis, std::int64_t groups) {
  if (groups == 1) return x;
  Shape shape = x.shape();
  shape[axis] = floor_div(shape[axis], groups);
  shape.insert(shape.begin() + axis, groups);
  return reshape(x, shape);
}

/// With the axes of `Labels::windows`.
Value conv_windows(Value x, const Shape& sizes, const Attributes& attributes) {
  const Sliding sliding = sliding_of(attributes, x, sizes);
  x = move_axis(pad_spatial(x, scalar_like(x, 0), sliding.before, sliding.after), 1, -1);
  x = in_groups(x, x.rank() - 1, attributes.integer("groups"));
  return window(x, axes_from(1, sizes.size()), sizes, sliding.strides, sliding.dilations);
}

Shape spatial_extents(Value x) { return {x.shape().begin() + 2, x.shape().end()}; }

Values conv_body(const Values& operands, const Attributes& attributes) {
  const Value x = operands[0];
  const Value weights = operands[1];
  const std::int64_t groups = attributes.integer("groups");
  const Message mismatch{"cannot convolve ", x.shape(), " with ", weights.shape(), cat(" in ", groups, " groups")};
  require(x.graph(), x.rank() != weights.rank() || x.rank() < 3 || groups < 1, mismatch);
  require(x.graph(), x.dim(1) - weights.dim(1) * groups, mismatch);
  require(x.graph(), mod(weights.dim(0), groups), mismatch);

  const Labels labels(x.rank() - 2, groups);
  const Value windows = conv_windows(x, spatial_extents(weights), attributes);
  const Value y =
      contract(windows, in_groups(weights, 0, groups), {labels.windows(), labels.weights(), labels.result()});
  Shape shape(y.shape().begin(), y.shape().begin() + x.rank() - 1);
  shape.push_back(weights.dim(0));
  return {move_axis(reshape(y, shape), -1, 1)};
}

// Vectors run along the outputs, or in a depthwise convolution along the groups.
Values correlate_body(const Values& operands, const Attributes& attributes) {
  const auto [x, y] = std::tie(operands[0], operands[1]);
  const std::int64_t groups = attributes.integer("groups");
  const Labels labels(x.rank() - 2, groups);
  const Value windows = conv_windows(x, attributes.dims("sizes"), attributes);
  const std::string order = labels.taps + labels.channel + labels.group + labels.output;
  const Value sums = contract(windows, in_groups(move_axis(y, 1, -1), y.rank() - 1, groups),
                              {labels.windows(), labels.result(), order});
  Ints permutation;
  for (const char label : labels.weights()) permutation.push_back(order.find(label));
  Shape shape = attributes.dims("sizes");
  shape.insert(shape.begin(), {y.dim(1), floor_div(x.dim(1), groups)});
  return {reshape(transpose(sums, permutation), shape)};
}

/// The gradient of the image `x`, where `gradient` is that of its convolution with `weights`.
Value image_gradient(Value x, Value weights, Value gradient, const Attributes& attributes) {
  Sliding sliding = sliding_of(attributes, x, spatial_extents(weights));
  for (std::size_t i = 0; i < sliding.after.size(); ++i) {
    const Dim covered =
        (gradient.dim(i + 2) - 1) * sliding.strides[i] + reach(weights.dim(i + 2), sliding.dilations[i]);
    sliding.after[i] = covered - sliding.before[i] - x.dim(i + 2);
  }
  return conv_transpose(gradient, weights, sliding, attributes.integer("groups"));
}

Values correlate_gradient(const Node& node, Value gradient) {
  const auto [x, y] = std::tie(node.operands[0], node.operands[1]);
  const Sliding sliding = sliding_of(node.attributes, x, spatial_extents(gradient));
  return {image_gradient(x, gradient, y, node.attributes),
          conv(x, gradient, sliding, node.attributes.integer("groups"))};
}

/// `correlate(x, y) {sizes}`, with the attributes of a convolution: the gradient of its weights, if `y` is its
/// result's.
const Op kCorrelate{.name = "correlate", .arity = 2, .body = correlate_body, .gradient = correlate_gradient};

Values conv_gradient(const Node& node, Value gradient) {
  const auto [x, weights] = std::tie(node.operands[0], node.operands[1]);
  Attributes attributes = node.attributes;
  attributes.set("sizes", spatial_extents(weights));
  const Value of_weights = emit(kCorrelate, {x, gradient}, attributes);
  return {image_gradient(x, weights, gradient, attributes), of_weights};
}

/// How far the last window hangs over the padding, along each spatial axis.
Shape overhang(Value x, const Shape& sizes, const Sliding& sliding, bool ceil_mode) {
  Shape amounts(sizes.size(), 0);
  for (std::size_t i = 0; ceil_mode && i < sizes.size(); ++i) {
    const Dim starts = sliding.before[i] + x.dim(i + 2);
    const Dim room = starts + sliding.after[i] - reach(sizes[i], sliding.dilations[i]);
    const Dim last = min(ceil_div(room, sliding.strides[i]), floor_div(starts - 1, sliding.strides[i]));
    amounts[i] = max(last * sliding.strides[i] - room, 0);
  }
  return amounts;
}

/// The windows of a pool: [batch, spatial..., channel, within the window...]. The overhang holds `neutral`, as does the
/// padding unless there is a `fill`.
Value pool_windows(Value x, Value neutral, Value fill, const Attributes& attributes) {
  const Shape& sizes = attributes.dims("sizes");
  const Sliding sliding = sliding_of(attributes, x, sizes);
  const std::int64_t spatial = sizes.size();
  Shape after = overhang(x, sizes, sliding, attributes.integer("ceil_mode") != 0);
  if (fill) {
    x = pad_spatial(pad_spatial(x, fill, sliding.before, sliding.after), neutral, Shape(spatial, 0), after);
  } else {
    std::ranges::transform(after, sliding.after, after.begin(), std::plus());
    x = pad_spatial(x, neutral, sliding.before, after);
  }
  return window(move_axis(x, 1, -1), axes_from(1, spatial), sizes, sliding.strides, sliding.dilations);
}

Value pool(Function combiner, Value x, Value fill, const Attributes& attributes) {
  const Value windows = pool_windows(x, constant(x.graph(), identity_of(combiner, x.dtype())), fill, attributes);
  return move_axis(reduce(combiner, windows, axes_between(x.rank(), windows.rank())), -1, 1);
}

/// The shape of one channel of one image.
Shape plane_of(Value x) {
  Shape plane = x.shape();
  plane[0] = plane[1] = 1;
  return plane;
}

Values max_pool_body(const Values& operands, const Attributes& attributes) {
  return {pool(Function::kMax, operands[0], {}, attributes)};
}

Value positions_of_greatest(Value x, const Attributes& attributes, DType dtype) {
  Graph& graph = x.graph();
  const Value windows = pool_windows(x, constant(graph, identity_of(Function::kMax, x.dtype())), {}, attributes);
  const Ints within = axes_between(x.rank(), windows.rank());
  const Value greatest = expand_dims(move_axis(pool(Function::kMax, x, {}, attributes), 1, -1), within);
  const Dim area = product(plane_of(x));
  const Value none = cast(dimension(graph, area), dtype);
  const Value positions = pool_windows(reshape(cast(iota(graph, area), dtype), plane_of(x)), none, {}, attributes);
  const Value found = map(Function::kOr, {equal(windows, greatest), is_nan(windows)});
  return move_axis(reduce(Function::kMin, where(found, positions, none), within), -1, 1);
}

Values max_pool_positions_body(const Values& operands, const Attributes& attributes) {
  return {positions_of_greatest(operands[0], attributes, DType::kInt64)};
}

Values gradient_of_max_pool(const Node& node, Value gradient) {
  const Value x = node.operands[0];
  const Shape& sizes = node.attributes.dims("sizes");
  const DType dtype = provably_at_most(product(plane_of(x)), INT32_MAX / 2) ? DType::kInt32 : DType::kInt64;
  const Value positions = positions_of_greatest(x, node.attributes, dtype);
  return {max_pool_gradient(gradient, positions, x.shape(), sizes, sliding_of(node.attributes, x, sizes))};
}

Values sum_pool_body(const Values& operands, const Attributes& attributes) {
  return {pool(Function::kAdd, operands[0], {}, attributes)};
}

Values gradient_of_sum_pool(const Node& node, Value gradient) {
  const Value x = node.operands[0];
  const Shape& sizes = node.attributes.dims("sizes");
  return {sum_pool_gradient(gradient, x.shape(), sizes, sliding_of(node.attributes, x, sizes))};
}

const Op kSumPool{.name = "sum_pool", .arity = 1, .body = sum_pool_body, .gradient = gradient_of_sum_pool};

Values average_pool_body(const Values& operands, const Attributes& attributes) {
  const Value x = cast(operands[0], compute_type(operands[0].dtype()));
  const Value total = emit(kSumPool, {x}, attributes);
  const Value padding = attributes.integer("count_padding") != 0 ? scalar_like(x, 1) : Value();
  const Value count = pool(Function::kAdd, full(x.graph(), {x.dtype(), plane_of(x)}, 1), padding, attributes);
  return {cast(total / count, operands[0].dtype())};
}

const Op kConv{.name = "conv", .arity = 2, .body = conv_body, .gradient = conv_gradient};
const Op kMaxPool{.name = "max_pool", .arity = 1, .body = max_pool_body, .gradient = gradient_of_max_pool};
const Op kMaxPoolPositions{.name = "max_pool_positions", .arity = 1, .body = max_pool_positions_body};
const Op kAveragePool{.name = "average_pool", .arity = 1, .body = average_pool_body};

}  // namespace

Family windowed_ops() { return {&kConv, &kCorrelate, &kMaxPool, &kMaxPoolPositions, &kSumPool, &kAveragePool}; }

void pad_same(Sliding& sliding, Value x, const Shape& sizes, bool extra_before) {
  sliding.before = sliding.after = Shape(sizes.size());
  expect_spatial_axes(x, sizes, sliding);
  for (std::size_t i = 0; i < sizes.size(); ++i) {
    const Dim last_start = (ceil_div(x.dim(i + 2), sliding.strides[i]) - 1) * sliding.strides[i];
    const Dim total = max(last_start + reach(sizes[i], sliding.dilations[i]) - x.dim(i + 2), 0);
    sliding.before[i] = floor_div(total + extra_before, 2);
    sliding.after[i] = total - sliding.before[i];
  }
}

Shape window_counts(Graph& graph, const Shape& extents, const Shape& sizes, const Sliding& sliding) {
  Shape shape{1, 1};
  shape.insert(shape.end(), extents.begin(), extents.end());
  const Value plane = full(graph, {DType::kBool, shape}, 0);
  const Value windows = pool_windows(plane, scalar_like(plane, 0), {}, attributes_of(Pooling{sizes, sliding}));
  return {windows.shape().begin() + 1, windows.shape().begin() + 1 + std::ssize(sizes)};
}

Value conv(Value x, Value weights, const Sliding& sliding, std::int64_t groups) {
  Attributes attributes = attributes_of(sliding);
  attributes.set("groups", groups);
  return emit(kConv, {x, weights}, attributes);
}

Value max_pool(Value x, const Pooling& pooling) { return emit(kMaxPool, {x}, attributes_of(pooling)); }

Value max_pool_positions(Value x, const Pooling& pooling) {
  return emit(kMaxPoolPositions, {x}, attributes_of(pooling));
}

Value sum_pool(Value x, const Pooling& pooling) { return emit(kSumPool, {x}, attributes_of(pooling)); }

Value average_pool(Value x, const Pooling& pooling, bool count_padding) {
  Attributes attributes = attributes_of(pooling);
  attributes.set("count_padding", Dim(count_padding));
  return emit(kAveragePool, {x}, attributes);
}

}  // namespace kiln::ops
