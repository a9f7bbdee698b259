// The layers of networks.
#include <cfloat>
#include <cmath>

#include "import/mxnet/operators.h"
#include "ops/adaptive_pool.h"
#include "ops/attention.h"
#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/rectifiers.h"
#include "ops/recurrent_stack.h"
#include "ops/resize.h"
#include "ops/statistics.h"
#include "ops/upsampling.h"

namespace kiln::mxnet {
namespace {

using namespace network;
using namespace ops;

Value activation(Call& call) {
  using Activation = Value (*)(Value);
  return call.choice<Activation>(
      "act_type",
      {{"relu", relu}, {"sigmoid", sigmoid}, {"tanh", ops::tanh}, {"softrelu", softplus}, {"softsign", softsign}})(
      call.input(0));
}

Value leaky(Call& call) {
  const Value x = call.input(0);
  const std::string kind = call.text("act_type", "leaky");
  const double slope = call.real("slope", 0.25);
  const double middle = (call.real("lower_bound", 0.125) + call.real("upper_bound", 0.334)) / 2;
  if (kind == "prelu")
    return rectified(x,
                     x * (call.input(1).rank() == 1 && x.rank() > 1 ? aligned_at(call.input(1), x, 1) : call.input(1)));
  if (kind == "leaky" || kind == "rrelu") return leaky_relu(x, kind == "leaky" ? slope : middle);
  if (kind == "elu") return elu(x, slope);
  return call.choice<Value (*)(Value)>("act_type", {{"selu", standard_selu}, {"gelu", gelu}})(x);
}

/// Applies `layer` with the channels along axis 1, where weights then have theirs too.
Value in_layout(Call& call, const std::function<Value(Value x, Value weights)>& layer) {
  const bool is_last = call.text("layout", "").ends_with('C');
  const auto moved = [&](Value x) { return x && is_last ? move_axis(x, -1, 1) : x; };
  expect_rank(call.input(0), 3);
  const Value y = layer(moved(call.input(0)), moved(call.optional_input(1)));
  return is_last ? move_axis(y, 1, -1) : y;
}

Value weights_of(Call& call, Value weights, Shape shape) {
  for (const std::int64_t size : call.all_integers("kernel")) shape.emplace_back(size);
  if (!weights) fail("it has no weights");
  return require_shape(weights, shape, {"its weight has the shape ", weights.shape(), ", but needs ", shape});
}

Value bias_of(Call& call, bool has_none_by_default = false) {
  return call.flag("no_bias", has_none_by_default) ? Value() : call.input(2);
}

std::int64_t groups_of(Call& call) { return std::max<std::int64_t>(call.integer("num_group", 1), 1); }

Value convolution(Call& call) {
  return in_layout(call, [&](Value x, Value weights) {
    weights = weights_of(call, weights, {call.integer("num_filter"), floor_div(x.dim(1), groups_of(call))});
    return with_bias(conv(x, weights, sliding_of(call, x.rank() - 2), groups_of(call)), bias_of(call));
  });
}

/// A `target_shape` decides the padding.
Value deconvolution(Call& call) {
  return in_layout(call, [&](Value x, Value weights) {
    weights = weights_of(call, weights, {x.dim(1), call.integer("num_filter") / groups_of(call)});
    Sliding sliding = sliding_of(call, x.rank() - 2);
    const Ints more = call.per_axis("adj", x.rank() - 2, 0);
    const Ints target = call.per_axis("target_shape", x.rank() - 2, 0);
    for (std::size_t i = 0; i < more.size(); ++i) {
      const Dim excess =
          (x.dim(i + 2) - 1) * sliding.strides[i] + (weights.dim(i + 2) - 1) * sliding.dilations[i] + 1 - target[i];
      if (target[i] > 0) sliding.before[i] = ceil_div(excess, 2);
      sliding.after[i] = target[i] > 0 ? floor_div(excess, 2) : sliding.after[i] - more[i];
    }
    return with_bias(conv_transpose(x, weights, sliding, groups_of(call)), bias_of(call, true));
  });
}

Value fully_connected(Call& call) {
  const Value x = call.flag("flatten", true) ? as_matrix(call.input(0), 1) : call.input(0);
  return dense(x, weights_of(call, call.input(1), {call.integer("num_hidden"), x.dim(-1)}), bias_of(call));
}

Value pool(Call& call, Value x) {
  enum Kind { kMax, kAverage, kSum };
  const Kind kind = call.choice<Kind>("pool_type", {{"max", kMax}, {"avg", kAverage}, {"sum", kSum}});
  const bool rounds_up = call.choice<bool>("pooling_convention", {{"valid", false}, {"full", true}});
  const bool counts_padding = call.flag("count_include_pad", true);
  if (call.flag("global_pool")) {
    call.ignore({"kernel", "stride", "pad"});
    const Ints axes = axes_between(2, x.rank());
    return kind == kAverage ? mean(x, axes, kKeepDims)
                            : reduce(kind == kMax ? Function::kMax : Function::kAdd, x, axes, kKeepDims);
  }
  const Pooling windows{to_shape(call.per_axis("kernel", x.rank() - 2)), sliding_of(call, x.rank() - 2), rounds_up};
  const Value y = kind == kMax   ? max_pool(x, windows)
                  : kind == kSum ? sum_pool(x, windows)
                                 : average_pool(x, windows, counts_padding);
  return rounds_up ? with_late_windows(y, x, windows, kind == kMax ? -FLT_MAX : 0) : y;
}

Value normalize_batch(Call& call) {
  call.ignore({"use_global_stats", "output_mean_var", "key", "ndev"});
  const std::int64_t axis = call.axis("axis", call.input(0), 1);
  const Value scale = call.flag("fix_gamma", true) ? full(call.graph(), call.input(1).type(), 1) : call.input(1);
  const Value y = batch_norm(move_axis(call.input(0), axis, 1), scale, call.input(2), call.input(3), call.input(4),
                             call.real("eps", 1e-3));
  return move_axis(y, 1, axis);
}

Value instance_norm(Call& call) {
  const Value x = call.input(0);
  return scaled(standardize(x, axes_between(2, x.rank()), call.real("eps", 1e-3)), call.input(1), call.input(2));
}

Value layer_norm(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, -1);
  call.ignore("output_mean_var");
  return standardize(x, {axis}, call.real("eps", 1e-5)) * aligned_at(call.input(1), x, axis) +
         aligned_at(call.input(2), x, axis);
}

/// Its scales and biases are for each channel, or in earlier versions for each group.
Value group_norm(Call& call) {
  const Value x = call.input(0);
  call.ignore("output_mean_var");
  const auto spread = [&](Value each) { return repeat(each, 0, floor_div(x.dim(1), of_rank(each, 1).dim(0))); };
  return scaled(reshape(standardize_groups(x, call.integer("num_groups", 1), call.real("eps", 1e-5)), x.shape()),
                spread(call.input(1)), spread(call.input(2)));
}

Value l2_normalization(Call& call) {
  const Value x = call.input(0);
  const Ints axes = call.choice<Ints>(
      "mode", {{"instance", axes_between(1, x.rank())}, {"channel", {1}}, {"spatial", axes_between(2, x.rank())}});
  return x / sqrt(sum(x * x, axes, kKeepDims) + call.real("eps", 1e-10));
}

Value lrn(Call& call) {
  return local_response_norm(call.input(0), 1, call.integer("nsize"), call.real("alpha", 1e-4), call.real("beta", 0.75),
                             call.real("knorm", 2));
}

Value dropout(Call& call) {
  call.ignore({"p", "axes"});
  return call.choice<Value>("mode", {{"training", call.input(0)}});
}

/// With `use_length`, the elements from that many on take no part, and give 0.
template <Value (*function)(Value, const Ints&), int sign = 1>
Value softmax_along(Call& call) {
  const Value x = affine(call.input(0), sign / call.real("temperature", 1), 0);
  const std::int64_t axis = call.axis("axis", x, -1);
  if (!call.flag("use_length")) return function(x, {axis});
  const Value counts =
      less(coordinate(call.graph(), x.shape(), axis), expand_dims(cast(call.input(1), DType::kInt64), {axis}));
  return where(counts, function(where(counts, x, scalar_like(x, -INFINITY)), {axis}), scalar_like(x, 0));
}

/// A loss, whose attributes are otherwise for training.
Value loss_input(Call& call) {
  for (const auto& attribute : call.layer().attributes) call.ignore(attribute.first);
  return call.input(0);
}

Value softmax_output(Call& call) {
  const Value x = loss_input(call);
  return softmax(x, call.flag("multi_output")     ? Ints{1}
                    : call.flag("preserve_shape") ? Ints{-1}
                                                  : axes_between(1, x.rank()));
}

Value softmax_activation(Call& call) {
  return softmax(call.input(0), {call.choice<int>("mode", {{"instance", -1}, {"channel", 1}})});
}

/// The bilinear kind is a transposed convolution with weights of its own. The other brings all its inputs to one size.
Value upsampling(Call& call) {
  const Value first = of_rank(call.input(0), 4);
  const std::int64_t scale = call.integer("scale");
  call.ignore("num_filter");
  const bool concatenates = call.choice<bool>("multi_input_mode", {{"concat", true}, {"sum", false}});
  if (call.choice<bool>("sample_type", {{"nearest", false}, {"bilinear", true}}))
    return conv_transpose(first, call.input(1), padded({scale, scale}, {1, 1}, {scale / 2, scale / 2}),
                          first.dim(1).value());
  Values parts = call.inputs();
  for (Value& part : parts) {
    const std::int64_t own = &part == parts.data() ? scale : floor_div(first.dim(2) * scale, part.dim(2)).value();
    part = enlarged(part, own, own);
  }
  return concatenates ? concat(parts, 1) : fold(Function::kAdd, parts);
}

Value bilinear_resize(Call& call) {
  const Value x = of_rank(call.input(0), 4);
  const bool is_like = call.choice<bool>("mode", {{"size", false}, {"like", true}});
  const auto extent = [&](std::int64_t axis, const std::string& name) -> NewExtent {
    const Dim given = call.integer(name, 1);
    if (is_like || !call.has("scale_" + name)) return {axis, is_like ? call.input(1).dim(axis) : given};
    const Value scaled = cast(real_extent(call.graph(), x.dim(axis)) * call.real("scale_" + name), DType::kInt64);
    return {axis, call.evaluator().extents(scaled)[0]};
  };
  return resize_smoothly(x, {extent(2, "height"), extent(3, "width")},
                         {.align_corners = call.flag("align_corners", true)});
}

/// One vector has the weights of all layers and directions, and then their biases.
std::vector<StackWeights> unpack_weights(Value packed, std::int64_t count, std::int64_t directions, const Dim& features,
                                         const Dim& width, const Dim& gates) {
  Dim start = 0;
  const auto take = [&](const Shape& shape) {
    const Value part = reshape(window_of(packed, 0, start, product(shape)), shape);
    start = start + product(shape);
    return part;
  };
  std::vector<StackWeights> weights;
  for (std::int64_t i = 0; i < count; ++i)
    weights.push_back({take({gates, i < directions ? features : width * directions}), take({gates, width})});
  for (StackWeights& each : weights) each = {each.input, each.recurrent, take({gates}), take({gates})};
  require(packed.graph(), packed.dim(0) - start, {"it needs ", start, " parameters, not ", packed.dim(0)});
  return weights;
}

Values rnn(Call& call) {
  const Value x = of_rank(call.input(0), 3);
  const auto [cell, gates] = call.choice<std::pair<StackCell, int>>("mode", {{"rnn_tanh", {StackCell::kTanh, 1}},
                                                                             {"rnn_relu", {StackCell::kRelu, 1}},
                                                                             {"gru", {StackCell::kGru, 3}},
                                                                             {"lstm", {StackCell::kLstm, 4}}});
  call.ignore({"p", "state_outputs", "lstm_state_clip_nan"});
  const Dim width = call.integer("state_size");
  const std::int64_t directions = call.flag("bidirectional") ? 2 : 1;
  const Dim count = Dim(call.integer("num_layers")) * directions;
  constexpr std::int64_t kMostLayers = 1024;
  if (count.value() > kMostLayers) unsupported("it has more than ", kMostLayers, " layers");
  Values initial{call.input(2)};
  if (cell == StackCell::kLstm) initial.push_back(call.input(3));
  for (Value& state : initial) state = broadcast_to(state, {count, x.dim(1), width});
  const Value lengths =
      call.flag("use_sequence_length") ? cast(call.input(2 + initial.size()), DType::kInt64) : Value();
  const auto weights =
      unpack_weights(of_rank(call.input(1), 1), count.value(), directions, x.dim(2), width, width * gates);
  return run_stack(x, initial, {cell, weights, directions == 2, lengths});
}

/// Of the sequences of `x`, which is [time, batch, ...].
Value lengths_of(Call& call, Value x) {
  expect_rank(x, 2);
  return call.flag("use_sequence_length") ? cast(call.input(1), DType::kInt64)
                                          : broadcast_to(dimension(call.graph(), x.dim(0)), {x.dim(1)});
}

Value time_first(Call& call, Value x) { return swap_axes(x, 0, call.integer("axis", 0)); }

Value sequence_mask(Call& call) {
  const Value x = time_first(call, call.input(0));
  const Value counts = less(coordinate(call.graph(), x.shape(), 0), aligned_at(lengths_of(call, x), x, 1));
  return time_first(call, where(counts, x, scalar_like(x, call.real("value", 0))));
}

Value sequence_last(Call& call) {
  const Value x = time_first(call, call.input(0));
  return gather(x, {lengths_of(call, x) - 1, iota(call.graph(), x.dim(1))});
}

Value sequence_reverse(Call& call) {
  const Value x = time_first(call, call.input(0));
  return time_first(call, reverse_sequences(x, lengths_of(call, x), 0, 1));
}

/// Queries, keys and values, each [batch * head, length, width], from [length, batch, head * 3 * width].
Values interleaved(Call& call) {
  const Value x = of_rank(call.input(0), 3);
  const Value parts = reshape_to(x, {x.dim(0), x.dim(1) * call.integer("heads"), 3, -1});
  return unstack_along(swap_axes(parts, 0, 1), 2, 3);
}

Value attention_scores(Call& call) {
  const Values parts = interleaved(call);
  return matmul(parts[0], swap_axes(parts[1], 1, 2)) * default_scale(parts[0]);
}

Value attended_values(Call& call) {
  const Value y = swap_axes(matmul(call.input(1), interleaved(call)[2]), 0, 1);
  return reshape(y, {y.dim(0), call.input(0).dim(1), y.dim(2) * call.integer("heads")});
}

}  // namespace

Sliding sliding_of(Call& call, std::int64_t spatial) {
  return padded(call.per_axis("stride", spatial, 1), call.per_axis("dilate", spatial, 1),
                call.per_axis("pad", spatial, 0));
}

Rows layer_operators() {
  return {
      {"activation", activation},
      {"leakyrelu", leaky},
      {"convolution", convolution},
      {"deconvolution", deconvolution},
      {"fullyconnected", fully_connected},
      {"pooling", [](Call& call) { return in_layout(call, [&](Value x, Value) { return pool(call, x); }); }},
      {"adaptiveavgpooling2d",
       [](Call& call) { return adaptive_average_pool(call.input(0), to_shape(call.per_axis("output_size", 2, 1))); }},
      {"batchnorm", normalize_batch},
      {"syncbatchnorm", normalize_batch},
      {"instancenorm", instance_norm},
      {"layernorm", layer_norm},
      {"groupnorm", group_norm},
      {"l2normalization", l2_normalization},
      {"lrn", lrn},
      {"dropout", dropout},
      {"softmax", softmax_along<softmax>},
      {"softmin", softmax_along<softmax, -1>},
      {"logsoftmax", softmax_along<log_softmax>},
      {"softmaxoutput", softmax_output},
      {"softmaxactivation", softmax_activation},
      {"linearregressionoutput", loss_input},
      {"maeregressionoutput", loss_input},
      {"svmoutput", loss_input},
      {"makeloss", loss_input},
      {"logisticregressionoutput", [](Call& call) { return sigmoid(loss_input(call)); }},
      {"upsampling", upsampling},
      {"bilinearresize2d", bilinear_resize},
      {"rnn", rnn},
      {"sequencemask", sequence_mask},
      {"sequencelast", sequence_last},
      {"sequencereverse", sequence_reverse},
      {"divsqrtdim", [](Call& call) { return call.input(0) * default_scale(call.input(0)); }},
      {"interleavedmatmulselfattqk", attention_scores},
      {"interleavedmatmulselfattvalatt", attended_values},
  };
}

}  // namespace kiln::mxnet
