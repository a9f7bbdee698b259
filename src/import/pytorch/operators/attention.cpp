// Attention, and the fused layers that PyTorch's transformer modules use for inference.
#include "ops/attention.h"
#include "import/pytorch/operators/operators.h"
#include "ops/batched_attention.h"
#include "ops/norms.h"
#include "ops/training_mode.h"

namespace kiln::pytorch {
namespace {

using namespace ops;

/// The second result is the logarithm of each query's sum of exponentials.
Values dot_product_attention(Call& call) {
  call.ignore("enable_gqa");
  const auto dropped = [rate = call.real("dropout_p", 0)](Value weights) {
    return rate == 0 ? weights : dropout(weights, fresh_key(weights.graph()), rate);
  };
  const Attended steps = attend_in_batches(
      {call.operand("query"), call.operand("key"), call.operand("value")}, call.optional_tensor("attn_mask"),
      call.flag("is_causal"), call.has("scale") ? std::optional(call.real("scale")) : std::nullopt, dropped);
  return call.result_count() == 1 ? Values{steps.output} : Values{steps.output, log_sum_exp(steps.scores, {3})};
}

Value projected(Call& call, Value x, const std::string& weight, const std::string& bias) {
  return matmul(x, move_axis(call.operand(weight), 0, -1)) + call.operand(bias);
}

/// The result and the weights of attention on [batch, length, features]. Where its mask is not zero, it hides.
Values multi_head(Call& call, const Values& sources, const Dim& heads) {
  enum MaskType { kOfPairs, kOfKeys };
  const Dim width = call.size("embed_dim");
  Values parts;
  for (const Value& x : sources) {
    const auto own = [&](const char* name) {
      return slice_axis(call.operand(name), 0, width * std::ssize(parts), width);
    };
    parts.push_back(split_heads(matmul(x, move_axis(own("qkv_weight"), 0, -1)) + own("qkv_bias"), heads));
  }
  Attention attention;
  const bool is_of_keys = call.integer("mask_type", kOfPairs) == kOfKeys;
  if (call.has("mask")) {
    const Value shown = map(Function::kNot, {call.tensor_as("mask", DType::kBool)});
    attention.visible = is_of_keys && shown.rank() == 2 ? expand_dims(shown, {1, 2}) : shown;
  }
  const Attended steps = attend(parts[0], parts[1], parts[2], attention);
  return {projected(call, merge_heads(steps.output), "proj_weight", "proj_bias"), steps.weights};
}

Values multi_head_attention(Call& call) {
  call.ignore("need_weights");
  const Values results =
      multi_head(call, {call.operand("query"), call.operand("key"), call.operand("value")}, call.size("num_head"));
  return {results[0], call.flag("average_attn_weights", true) ? mean(results[1], {1}) : results[1]};
}

Value encoder_layer(Call& call) {
  Value x = call.operand("src");
  const auto add_block = [&](const std::string& number, const auto& block) {
    const auto norm = [&](Value y) {
      return standardize(y, {y.rank() - 1}, call.real("eps")) * call.operand("norm_weight_" + number) +
             call.operand("norm_bias_" + number);
    };
    x = call.flag("norm_first") ? x + block(norm(x)) : norm(x + block(x));
  };
  add_block("1", [&](Value y) { return multi_head(call, {y, y, y}, call.size("num_heads"))[0]; });
  add_block("2", [&](Value y) {
    const Value hidden = (call.flag("use_gelu") ? gelu : relu)(projected(call, y, "ffn_weight_1", "ffn_bias_1"));
    return projected(call, hidden, "ffn_weight_2", "ffn_bias_2");
  });
  return x;
}

}  // namespace

Operators attention_operators() {
  return {
      {"_native_multi_head_attention", multi_head_attention},
      {"_scaled_dot_product_flash_attention_for_cpu", dot_product_attention},
      {"_transformer_encoder_layer_fwd", encoder_layer},
      {"scaled_dot_product_attention", dot_product_attention},
  };
}

}  // namespace kiln::pytorch
