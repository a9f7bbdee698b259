// ONNX Runtime's own attention operators.
#include "import/onnx/operators/operators.h"
#include "ops/attention.h"
#include "ops/requirements.h"
#include "ops/statistics.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// Here a scale of zero stands for the default.
std::optional<double> scale(Call& call) {
  const double given = call.real("scale", 0);
  return given == 0 ? std::nullopt : std::optional(given);
}

/// Which keys are not padding. The mask has an end for each sequence, perhaps followed by a start for each; or a flag
/// for each key, or for each query and key.
Value unpadded_keys(Value mask, const Dim& batch, const Dim& keys) {
  if (mask.rank() == 2 || mask.rank() == 3) {
    const Value shown = less(scalar_like(mask, 0), mask);
    return expand_dims(shown, mask.rank() == 2 ? Ints{1, 2} : Ints{1});
  }
  if (mask.rank() != 1) unsupported("a mask of the shape ", mask.shape(), " is not supported");
  const Dim starts = mask.dim(0) - batch;
  require(mask.graph(), starts * (starts - batch), {"a mask of ", mask.shape(), " does not fit a batch of ", batch});
  const Value ended = prefix_mask(slice_axis(mask, 0, 0, batch), keys);
  if (starts == 0) return ended;
  const Value both = pad(mask, scalar_like(mask, 0), {0}, {batch - starts});
  return both_masks(ended, map(Function::kNot, {prefix_mask(slice_axis(both, 0, batch, batch), keys)}));
}

/// What Attention and MultiHeadAttention share. Padding gets a large negative bias, and is not hidden outright.
Attended padded_attention(Call& call, const Values& heads, const Dim& past, Value mask, Value bias) {
  const Value queries = widened(heads[0]);
  const Dim& keys = heads[1].dim(2);
  const Value filter = scalar_like(queries, call.real("mask_filter_value", -10000));
  Attention attention{.scale = scale(call), .bias = bias ? widened(bias) : Value()};
  // A mask with one flag for each sequence is a placeholder.
  if (mask && (mask.rank() != 2 || mask.dim(1) != 1)) {
    const Value shown = unpadded_keys(mask, queries.dim(0), keys);
    const Value padding = where(shown, scalar_like(queries, 0), filter);
    attention.bias = bias ? attention.bias + padding : padding;
  }
  if (call.flag("unidirectional")) {
    Graph& graph = call.graph();
    Value positions = positions_from(dimension(graph, past), queries.dim(2));
    // ONNX Runtime shows the last query every key, however many there are.
    const Dim last = past + queries.dim(2) - 1;
    if (last != keys - 1)
      positions = where(equal(positions, dimension(graph, last)), dimension(graph, keys), positions);
    attention.visible = band_mask(positions, keys, {.after = 0});
  }
  return attend(queries, heads[1], heads[2], attention);
}

/// Projects the input, too.
Values self_attention(Call& call) {
  if (call.flag("do_rotary")) unsupported("do_rotary is not supported");
  if (call.flag("past_present_share_buffer")) unsupported("past_present_share_buffer is not supported");
  call.ignore("rotary_embedding_dim");
  const Value weights = call.input(1);
  if (weights.rank() != 2) fail("expected a matrix of weights, not ", weights.shape());
  const Shape widths = call.has("qkv_hidden_sizes") ? to_shape(call.integers("qkv_hidden_sizes"))
                                                    : Shape(3, floor_div(weights.dim(1), 3));
  const Message mismatch{"the weights ", weights.shape(), " are not three projections of the widths ", widths};
  require(call.graph(), widths.size() == 3 ? weights.dim(1) - widths[0] - widths[1] - widths[2] : 1, mismatch);
  for (const Dim& width : widths) require(call.graph(), min(width, 0), mismatch);

  Values heads;
  Dim start = 0;
  for (const Dim& width : widths) {
    Value projected = matmul(call.input(0), slice_axis(weights, 1, start, width));
    if (const Value bias = call.optional_input(2)) {
      const Value whole =
          require_shape(bias, {weights.dim(1)}, {"the bias ", bias.shape(), " does not fit the weights"});
      projected = projected + slice_axis(whole, 0, start, width);
    }
    heads.push_back(split_heads(projected, call.integer("num_heads")));
    start = start + width;
  }
  const Value past = call.optional_input(4);
  if (past) require(call.graph(), past.dim(0) - 2, {"the past must hold keys and values, but is ", past.shape()});
  for (int i = 1; past && i < 3; ++i) heads[i] = concat({squeeze(slice_axis(past, 0, i - 1, 1), {0}), heads[i]}, 2);

  const Attended steps =
      padded_attention(call, heads, past ? past.dim(3) : 0, call.optional_input(3), call.optional_input(5));
  const Value y = merge_heads(cast(steps.output, heads[0].dtype()));
  if (widths[1] != widths[2]) return {y};
  return {y, concat({expand_dims(heads[1], {0}), expand_dims(heads[2], {0})}, 0)};
}

/// The queries, keys and values of MultiHeadAttention. An input of rank five packs the last two or three of them.
Values unpacked_inputs(Call& call) {
  Values inputs;
  for (std::size_t position = 0; inputs.size() < 3; ++position) {
    const Value x = call.input(position);
    if (x.rank() != 5) {
      inputs.push_back(x);
      continue;
    }
    const Dim count = 3 - std::ssize(inputs);
    require(call.graph(), x.dim(3) - count, {"expected ", count, " tensors packed in ", x.shape()});
    for (std::int64_t i = 0; i < count.value(); ++i) {
      inputs.push_back(reshape(slice_axis(x, 3, i, 1), {x.dim(0), x.dim(1), x.dim(2) * x.dim(4)}));
    }
  }
  return inputs;
}

Values multi_head_attention(Call& call) {
  Values heads = unpacked_inputs(call);
  const Value bias = call.optional_input(3);
  Dim start = 0;
  for (Value& x : heads) {
    // Keys and values that are already split have had their bias.
    const Dim width = x.rank() == 4 ? x.dim(1) * x.dim(3) : x.dim(-1);
    if (x.rank() != 4) {
      if (bias)
        require(call.graph(), min(bias.dim(0) - start - width, 0), {"the bias ", bias.shape(), " is too short"});
      x = split_heads(bias ? x + slice_axis(bias, 0, start, width) : x, call.integer("num_heads"));
    }
    start = start + width;
  }
  const Dim fresh = heads[1].dim(2);
  if (call.optional_input(6) || call.optional_input(7)) {
    for (int i = 1; i < 3; ++i) heads[i] = concat({call.input(5 + i), heads[i]}, 2);
  }
  const Attended steps =
      padded_attention(call, heads, heads[1].dim(2) - fresh, call.optional_input(4), call.optional_input(5));
  const DType dtype = heads[0].dtype();
  return {merge_heads(cast(steps.output, dtype)), heads[1], heads[2], cast(steps.scores, dtype)};
}

/// Turns `x` by the rows at `positions` of the tables that are the input `first` and the next.
Value rotated(Call& call, Value x, std::size_t first, Value positions, bool interleaved) {
  const Value cosines = gather(call.input(first), {positions});
  return cast(rotate_pairs(widened(x), cosines, gather(call.input(first + 1), {positions}), interleaved), x.dtype());
}

Value rotary_embedding(Call& call) {
  if (call.real("scale", 1) != 1) unsupported("a scale is not supported");
  if (call.flag("is_packed_batching")) unsupported("is_packed_batching is not supported");
  const Value given = call.input(0);
  const Dim width = call.input(2).dim(-1) * 2;
  const std::int64_t turned = call.integer("rotary_embedding_dim", 0);
  const std::int64_t heads = call.integer("num_heads", 0);
  if (turned != 0) require(call.graph(), width - turned, {"the tables turn ", width, cat(" elements, not ", turned)});
  require(call.graph(), min(width - 1, 0), {"the tables are empty"});
  const Value x = given.rank() == 4 ? given : split_heads(given, turned == 0 ? floor_div(given.dim(-1), width) : heads);
  // A lone position is that of the first token.
  const Value ids = call.input(1);
  const Value positions = ids.rank() < 2 ? positions_from(as_scalar(ids), x.dim(2)) : ids;
  const Value y = rotated(call, x, 2, positions, call.flag("interleaved"));
  return given.rank() == 4 ? y : merge_heads(y);
}

/// The queries, keys and values of GroupQueryAttention, which may be packed in its first input.
Values grouped_heads(Call& call) {
  const Dim query_heads = call.integer("num_heads");
  const Dim key_heads = call.integer("kv_num_heads");
  if (call.optional_input(1)) {
    return {split_heads(call.input(0), query_heads), split_heads(call.input(1), key_heads),
            split_heads(call.input(2), key_heads)};
  }
  if (query_heads.value() < 1 || key_heads.value() < 1) fail("the numbers of heads must be positive");
  const Value packed = split_heads(call.input(0), query_heads + key_heads * 2);
  return {slice_axis(packed, 1, 0, query_heads), slice_axis(packed, 1, query_heads, key_heads),
          slice_axis(packed, 1, query_heads + key_heads, key_heads)};
}

/// Normalises and turns the queries and keys, as the node asks.
void embed_positions(Call& call, Values& heads, Value positions, const Dim& total) {
  const double epsilon = call.real("qk_norm_epsilon", 1e-6);
  for (int i = 0; i < 2; ++i) {
    const double own_epsilon = call.real(i == 0 ? "q_norm_epsilon" : "k_norm_epsilon", epsilon);
    const Value weights = call.optional_input(14 + i);
    if (!weights) continue;
    const Value x = widened(heads[i]);
    const Value normalized = x * inverse_root_mean_square(x, {3}, own_epsilon);
    heads[i] = cast(normalized * broadcast_to(widened(weights), x.shape()), heads[i].dtype());
  }
  const bool interleaved = call.flag("rotary_interleaved");
  for (const std::size_t table : {7, 8}) call.optional_input(table);
  const Value ids = call.optional_input(9);
  if (!call.flag("do_rotary")) return;
  if (ids) {
    // A first prompt takes only its first position from them.
    const Dim& length = positions.dim(1);
    const Value is_first = equal(dimension(call.graph(), length), dimension(call.graph(), total));
    const Value given =
        require_shape(ids, positions.shape(), {"expected a position for each token, not ", ids.shape()});
    const Value zero = dimension(call.graph(), 0);
    positions = where(is_first, positions_from(gather(given, {zero, zero}), length), given);
  }
  for (int i = 0; i < 2; ++i) heads[i] = rotated(call, heads[i], 7, positions, interleaved);
}

Value updated_cache(Value past, Value fresh, Value starts, const Dim& total) {
  if (!past) past = full(fresh.graph(), {fresh.dtype(), {fresh.dim(0), fresh.dim(1), 0, fresh.dim(3)}}, 0);
  return update_cache(past, fresh, starts, total);
}

Attention grouped_masking(Call& call, Value positions, Value counts, const Dim& total) {
  const std::int64_t window = call.integer("local_window_size", -1);
  Band band;
  if (call.flag("causal", true)) band.after = 0;
  if (window >= 0) band.before = window - 1;
  Attention attention{.scale = scale(call), .softcap = call.real("softcap", 0), .sinks = call.optional_input(11)};
  attention.visible = both_masks(band_mask(positions, total, band), prefix_mask(counts, total));
  attention.zero_if_blind = window >= 0;
  if (const Value bias = call.optional_input(10)) {
    require(call.graph(), min(bias.dim(-1) - total, 0),
            {"the bias ", bias.shape(), " is too short for ", total, " keys"});
    attention.bias = slice_axis(bias, -1, 0, total);
  }
  if (call.integer("smooth_softmax", 0) == 1 && !attention.sinks) {
    attention.sinks = full(call.graph(), {DType::kFloat32, {call.integer("num_heads")}}, 0);
  }
  return attention;
}

Values group_query_attention(Call& call) {
  for (const char* name : {"k_quant_type", "v_quant_type"}) call.choice<bool>(name, {{"NONE", false}});
  for (const char* name : {"qk_output", "sliding_window_cache", "kv_cache_bit_width"}) {
    if (call.flag(name)) unsupported(name, " is not supported");
  }
  Values heads = grouped_heads(call);
  const Dim total = call.evaluator().extents(as_scalar(call.input(6)))[0];
  const Dim length = heads[0].dim(2);
  const Value counts = reshape(cast(call.input(5), DType::kInt64), {heads[0].dim(0)}) + 1;
  require_within(counts, 0, total, "sequence's length, which is seqlens_k + 1,");
  // Only a first prompt may be padded, and then it is longer than its count.
  const Value starts = maximum(counts - dimension(call.graph(), length), scalar_like(counts, 0));
  const Value positions = positions_from(starts, length);
  embed_positions(call, heads, positions, total);

  const Value keys = updated_cache(call.optional_input(3), heads[1], starts, total);
  const Value values = updated_cache(call.optional_input(4), heads[2], starts, total);
  const Attended steps = attend(widened(heads[0]), slice_axis(keys, 2, 0, total), slice_axis(values, 2, 0, total),
                                grouped_masking(call, positions, counts, total));
  return {merge_heads(cast(steps.output, heads[0].dtype())), keys, values};
}

}  // namespace

Operators microsoft_attention_operators() {
  return {
      {"com.microsoft.Attention", self_attention},
      {"com.microsoft.GroupQueryAttention", group_query_attention},
      {"com.microsoft.MultiHeadAttention", multi_head_attention},
      {"com.microsoft.RotaryEmbedding", rotary_embedding},
  };
}

}  // namespace kiln::onnx
