// The layers that have blobs.
#include <algorithm>

#include "import/caffe/layers.h"
#include "ops/operands.h"
#include "ops/recurrence.h"

namespace kiln::caffe {
namespace {

using namespace network;
using namespace ops;

/// Weights, and a bias for each of `outputs` or null.
std::pair<Value, Value> weights_and_bias(Call& call, const Shape& shape, std::int64_t outputs) {
  if (!call.flag("bias_term", true)) return {blobs(call, {shape})[0], {}};
  const Values both = blobs(call, {shape, {outputs}});
  return {both[0], both[1]};
}

enum class Kind { kPlain, kDepthwise, kTransposed };

template <Kind kind>
Value convolution(Call& call) {
  const Value x = call.input(0);
  expect_rank(x, 3);
  if (call.axis("axis", x, 1) != 1) unsupported("the channels must be axis 1");
  call.ignore("force_nd_im2col");
  const std::int64_t outputs = call.integer("num_output");
  const std::int64_t groups = call.integer("group", kind == Kind::kDepthwise ? x.dim(1).value() : 1);
  if (groups < 1) fail("the number of groups must be positive, not ", groups);
  Shape shape =
      kind == Kind::kTransposed ? Shape{x.dim(1), outputs / groups} : Shape{outputs, floor_div(x.dim(1), groups)};
  for (const std::int64_t size : spatial(call, "kernel_size", "kernel")) shape.emplace_back(size);
  const Sliding sliding = padded(spatial(call, "stride", "stride", 1), call.per_axis("dilation", x.rank() - 2, 1),
                                 spatial(call, "pad", "pad", 0));
  const auto [weights, bias] = weights_and_bias(call, shape, outputs);
  return with_bias(
      kind == Kind::kTransposed ? conv_transpose(x, weights, sliding, groups) : conv(x, weights, sliding, groups),
      bias);
}

Value inner_product(Call& call) {
  const Value x = merge_axes(call.input(0), call.axis("axis", call.input(0), 1), -1);
  const std::int64_t outputs = call.integer("num_output");
  const bool is_transposed = call.flag("transpose");
  const auto [weights, bias] =
      weights_and_bias(call, is_transposed ? Shape{x.dim(-1), outputs} : Shape{outputs, x.dim(-1)}, outputs);
  return dense(x, is_transposed ? transpose(weights, {1, 0}) : weights, bias);
}

Value embed(Call& call) {
  const std::int64_t outputs = call.integer("num_output");
  const auto [table, bias] = weights_and_bias(call, {call.integer("input_dim"), outputs}, outputs);
  const Value rows = gather(table, {cast(call.input(0), DType::kInt64)});
  return bias ? rows + bias : rows;
}

/// The statistics are sums, and the third blob is what to divide them by.
Value normalize_batch(Call& call) {
  const Value x = call.input(0);
  const double epsilon = call.real("eps", 1e-5);
  call.ignore("moving_average_fraction");
  const Values stored = blobs(call, {{x.dim(1)}, {x.dim(1)}, {1}});
  if (!call.flag("use_global_stats", true)) {
    Ints axes = axes_between(1, x.rank());
    axes[0] = 0;
    return standardize(x, axes, epsilon);
  }
  const double count = call.attribute("blobs").at(2).tensor().float_at(0);
  const double share = count == 0 ? 0 : 1 / count;
  const auto all = [&](double value) { return full(call.graph(), stored[0].type(), value); };
  return batch_norm(x, all(1), all(0), stored[0] * share, stored[1] * share, epsilon);
}

/// Of the blob of a Scale or a Bias.
Shape shape_along(Call& call, Value x, std::int64_t axis) {
  const std::int64_t count = call.integer("num_axes", 1);
  if (call.input_count() > 1) return call.input(1).shape();
  if (count < -1 || count > x.rank() - axis) fail(x.shape(), " has no ", count, " axes from ", axis, " on");
  return {x.shape().begin() + axis, count < 0 ? x.shape().end() : x.shape().begin() + axis + count};
}

Value scale(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, 1);
  const bool has_bias = call.flag("bias_term");
  const Values own = blobs(call, std::vector((call.input_count() == 1) + has_bias, shape_along(call, x, axis)));
  const Value y = x * aligned_at(call.input_count() == 1 ? own[0] : call.input(1), x, axis);
  return has_bias ? y + aligned_at(own.back(), x, axis) : y;
}

Value bias(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, 1);
  const Shape shape = shape_along(call, x, axis);
  return x + aligned_at(call.input_count() == 1 ? blobs(call, {shape})[0] : call.input(1), x, axis);
}

Value channel_factors(Call& call, bool is_shared_by_default) {
  const Value x = call.input(0);
  return aligned_at(blobs(call, {{call.flag("channel_shared", is_shared_by_default) ? 1 : x.dim(1)}})[0], x, 1);
}

Value prelu(Call& call) { return rectified(call.input(0), call.input(0) * channel_factors(call, false)); }

Value normalize(Call& call) {
  const Value x = call.input(0);
  const Ints axes = axes_between(1, call.flag("across_spatial", true) ? x.rank() : 2);
  return x / sqrt(sum(x * x, axes, kKeepDims) + call.real("eps", 1e-10)) * channel_factors(call, true);
}

/// The second input is 0 where a sequence starts. `step` takes a step's two products, summed, and the last state.
Values run_recurrent(Call& call, const Values& weights, std::size_t states, Values (*step)(Value, const Values&)) {
  const Value x = merge_axes(call.input(0), 2, -1);
  const Type type{x.dtype(), {x.dim(1), weights[2].dim(1)}};
  const Value goes_on =
      require_shape(call.input(1), {x.dim(0), x.dim(1)}, {"expected a mark for each step of ", x.shape()});
  Values first(states, full(call.graph(), type, 0));
  for (std::size_t i = 0; call.flag("expose_hidden") && i < states; ++i)
    first[i] = reshape(call.input(2 + i), type.shape);
  call.ignore("debug_info");
  Values results = recur({{dense(x, weights[0], weights[1]), expand_dims(goes_on, {2})}, first, {type}},
                         [&](const Capture& outer, const Values& elements, Values state) {
                           for (Value& part : state) part = part * elements[1];
                           Values next = step(elements[0] + dense(state[0], outer(weights[2]), {}), state);
                           next.push_back(next[0]);
                           return next;
                         });
  for (std::size_t i = 0; i < states; ++i) results[i] = expand_dims(results[i], {0});
  std::ranges::rotate(results, results.end() - 1);
  return results;
}

Values lstm(Call& call) {
  const Dim width = call.integer("num_output");
  const Dim features = merge_axes(call.input(0), 2, -1).dim(2);
  return run_recurrent(call, blobs(call, {{4 * width, features}, {4 * width}, {4 * width, width}}), 2,
                       [](Value sums, const Values& state) {
                         const Values gates = split_evenly(sums, 1, 4);  // input, forget, output and candidate
                         const Value memory = sigmoid(gates[1]) * state[1] + sigmoid(gates[0]) * tanh(gates[3]);
                         return Values{sigmoid(gates[2]) * tanh(memory), memory};
                       });
}

Values rnn(Call& call) {
  const Dim width = call.integer("num_output");
  const Dim features = merge_axes(call.input(0), 2, -1).dim(2);
  const Values weights = blobs(call, {{width, features}, {width}, {width, width}, {width, width}, {width}});
  Values results = run_recurrent(call, weights, 1, [](Value sums, const Values&) { return Values{tanh(sums)}; });
  results[0] = tanh(dense(results[0], weights[3], weights[4]));
  return results;
}

}  // namespace

Values blobs(Call& call, const std::vector<Shape>& shapes) {
  const Datum::List stored = items_of(call.attribute("blobs"));
  if (stored.empty() && !shapes.empty())
    fail(
        "its weights are missing: no .caffemodel was found, or it has no layer of this name"
        "\n  put the right one beside the model, or pass it with weights= or --weights");
  if (stored.size() != shapes.size()) fail("it needs ", shapes.size(), " blobs, but the weights have ", stored.size());
  Values values;
  for (std::size_t i = 0; i < shapes.size(); ++i) {
    const Tensor& blob = stored[i].tensor();
    if (blob.shape().size() == shapes[i].size() && is_static(shapes[i]) && to_shape(blob.shape()) != shapes[i])
      fail("its blob ", i, " has the shape ", blob.shape(), ", but needs ", shapes[i]);
    values.push_back(call.weight(blob, shapes[i], cat("blob", i)));
  }
  return values;
}

Ints spatial(Call& call, std::string_view name, std::string_view prefix, std::optional<std::int64_t> fallback) {
  const std::string down = cat(prefix, "_h");
  const std::string across = cat(prefix, "_w");
  if (!call.has(down) && !call.has(across)) return call.per_axis(name, call.input(0).rank() - 2, fallback);
  return {call.integer(down, 0), call.integer(across, 0)};
}

Rows weighted_layers() {
  return {{"convolution", convolution<Kind::kPlain>},
          {"depthwiseconvolution", convolution<Kind::kPlain>},
          {"convolutiondepthwise", convolution<Kind::kDepthwise>},
          {"deconvolution", convolution<Kind::kTransposed>},
          {"innerproduct", inner_product},
          {"embed", embed},
          {"batchnorm", normalize_batch},
          {"scale", scale},
          {"bias", bias},
          {"prelu", prelu},
          {"normalize", normalize},
          {"lstm", lstm},
          {"rnn", rnn}};
}

}  // namespace kiln::caffe
