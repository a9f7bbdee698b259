// Attention, its position embedding and its cache.
#include "ops/attention.h"

#include <limits>

#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"

namespace kiln::onnx {
namespace {

using namespace ops;

std::optional<double> scale(Call& call) { return call.has("scale") ? std::optional(call.real("scale")) : std::nullopt; }

/// The queries, in a type at least as wide as the one that the node asks for its softmax.
Value widened_queries(Call& call, Value queries) {
  const bool is_double = call.dtype("softmax_precision", DType::kFloat32) == DType::kFloat64;
  return is_double ? cast(widened(queries), DType::kFloat64) : widened(queries);
}

Value with_heads(Call& call, std::size_t position, std::string_view count) {
  const Value x = call.input(position);
  if (x.rank() != 4) return split_heads(x, call.integer(count));
  if (call.has(count)) {
    require(call.graph(), x.dim(1) - call.integer(count), {cat(count, " does not match "), x.shape()});
  }
  return x;
}

std::optional<std::int64_t> window_size(Call& call, std::string_view name) {
  const std::int64_t size = call.opset() >= 25 ? call.integer(name, -1) : -1;
  if (size < -1) fail(name, " must be -1 or more, not ", size);
  return size < 0 ? std::nullopt : std::optional(size);
}

/// The node's mask, which hides the keys past its end.
Value whole_mask(Call& call, const Dim& keys) {
  const Value mask = call.optional_input(3);
  if (!mask || mask.rank() == 0 || call.opset() < 24) return mask;
  Shape after(mask.rank());
  after.back() = keys - mask.dim(-1);
  require(call.graph(), min(after.back(), 0), {"the mask ", mask.shape(), " is too long for ", keys, " keys"});
  const double hidden = is_float(mask.dtype()) ? -std::numeric_limits<double>::infinity() : 0;
  return pad(mask, scalar_like(mask, hidden), Shape(mask.rank()), after);
}

Attention masking(Call& call, const Dim& queries, const Dim& keys, const Dim& past) {
  const Value counts = call.opset() >= 24 ? call.optional_input(6) : Value();
  if (counts && call.optional_input(4)) fail("it has both a past and nonpad_kv_seqlen");
  Band band{window_size(call, "left_window_size"), window_size(call, "right_window_size")};
  if (call.flag("is_causal")) band.after = 0;
  const Value start = counts ? counts - dimension(call.graph(), queries) : dimension(call.graph(), past);

  Attention attention{.visible = band_mask(positions_from(start, queries), keys, band)};
  if (counts) attention.visible = both_masks(attention.visible, prefix_mask(counts, keys));
  const Value mask = whole_mask(call, keys);
  if (mask && mask.dtype() == DType::kBool) {
    attention.visible = both_masks(attention.visible, mask);
  } else if (mask) {
    attention.bias = is_float(mask.dtype()) ? mask : cast(mask, DType::kFloat64);
  }
  attention.zero_if_blind = mask || counts || band.before;
  return attention;
}

Values scaled_attention(Call& call) {
  const Value queries = with_heads(call, 0, "q_num_heads");
  Value keys = with_heads(call, 1, "kv_num_heads");
  Value values = with_heads(call, 2, "kv_num_heads");
  const Dim fresh = keys.dim(2);
  if (call.optional_input(4) || call.optional_input(5)) {
    keys = concat({call.input(4), keys}, 2);
    values = concat({call.input(5), values}, 2);
  }
  Attention attention = masking(call, queries.dim(2), keys.dim(2), keys.dim(2) - fresh);
  attention.scale = scale(call);
  attention.softcap = call.real("softcap", 0);
  const Attended steps = attend(widened_queries(call, queries), keys, values, attention);

  const Values shown{steps.products, steps.capped, steps.scores, steps.weights};
  const std::int64_t mode = call.integer("qk_matmul_output_mode", 0);
  if (mode < 0 || mode >= std::ssize(shown)) fail("qk_matmul_output_mode must be from 0 to 3, not ", mode);
  const Value y = cast(steps.output, queries.dtype());
  return {call.input(0).rank() == 3 ? merge_heads(y) : y, keys, values, cast(shown[mode], queries.dtype())};
}

/// The subgraph `name` as a function of the scores, which it sees in the precision of the softmax.
std::function<Value(Value)> modifier(Call& call, const char* name) {
  if (!call.has(name)) return {};
  return [&call, name](Value x) {
    const Value given = cast(x, call.dtype("softmax_precision", x.dtype()));
    const Values outputs = tensors_in(call.draft(), call.run_subgraph(name, call.draft(), {given}));
    if (outputs.size() != 1) fail(name, " must give one tensor, not ", outputs.size());
    const Message reshaped{cat(name, " turns "), x.shape(), " into ", outputs[0].shape()};
    return cast(require_shape(outputs[0], x.shape(), reshaped), x.dtype());
  };
}

Value flexible_attention(Call& call) {
  const Attention attention{
      .scale = scale(call), .modify_scores = modifier(call, "score_mod"), .modify_weights = modifier(call, "prob_mod")};
  const Value queries = call.input(0);
  return cast(attend(widened_queries(call, queries), call.input(1), call.input(2), attention).output, queries.dtype());
}

/// With positions the cosines or sines are a table, and without them there is a row for each token.
Value rotation_table(Call& call, std::size_t position, const Dim& width) {
  const Value table = call.input(position);
  expect_rank(table, 2);
  require(call.graph(), table.dim(-1) * 2 - width,
          {"cannot turn ", width, " elements with the angles ", table.shape()});
  return call.optional_input(3) ? gather(table, {call.input(3)}) : table;
}

Value rotary_embedding(Call& call) {
  const Value given = call.input(0);
  if (given.rank() == 4) call.ignore("num_heads");
  const Value x = widened(given.rank() == 4 ? given : split_heads(given, call.integer("num_heads")));
  const std::int64_t turned = call.integer("rotary_embedding_dim", 0);
  const Dim width = turned == 0 ? x.dim(3) : turned;
  const Value cosines = rotation_table(call, 1, width);
  const Value y = rotate_pairs(x, cosines, rotation_table(call, 2, width), call.flag("interleaved"));
  return cast(given.rank() == 4 ? y : merge_heads(y), given.dtype());
}

Value tensor_scatter(Call& call) {
  const Value cache = call.input(0);
  const Value updates = call.input(1);
  const std::int64_t axis = normalize_axis(call.integer("axis", -2), cache.rank());
  if (axis == 0) fail("the axis cannot be that of the batch");
  const Dim& room = cache.dim(axis);
  const Dim& count = updates.dim(axis);
  require(call.graph(), min(room - count, 0), {"cannot write ", updates.shape(), " into ", cache.shape()});
  const Value starts = call.optional_input(2) ? call.input(2) : dimension(call.graph(), 0);
  const Value positions = positions_from(starts, count);
  if (!call.choice<bool>("mode", {{"linear", false}, {"circular", true}})) {
    if (call.optional_input(2)) require_within(cast(starts, DType::kInt64), 0, room - count, "write index");
    return write_cache(cache, updates, positions, axis);
  }
  // A negative remainder counts from the end, which is where it wraps to.
  return write_cache(cache, updates, map(Function::kRem, {positions, dimension(call.graph(), room)}), axis);
}

}  // namespace

Operators attention_operators() {
  return {
      {"Attention", scaled_attention},
      {"RotaryEmbedding", rotary_embedding},
      {"TensorScatter", tensor_scatter},
      {"ai.onnx.preview.FlexAttention", flexible_attention},
  };
}

}  // namespace kiln::onnx
