// Layers that go along a sequence with a state of a fixed size, which one call hands to the next.
#include <limits>

#include "import/onnx/operators/operators.h"
#include "ops/attention.h"
#include "ops/nonlinearities.h"
#include "ops/recurrence.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Values causal_convolution(Call& call) {
  const Value x = call.input(0);
  const Value weights = call.input(1);
  if (x.rank() != 3 || weights.rank() != 3) fail("cannot convolve ", x.shape(), " with ", weights.shape());
  const std::int64_t dilation = call.opset() >= 29 ? call.integer("dilation", 1) : 1;
  if (dilation < 1) fail("the dilation must be positive, not ", dilation);
  const Dim history = (weights.dim(2) - 1) * dilation;
  require(call.graph(), min(history, 0), {"the kernel ", weights.shape(), " is empty"});
  const Shape shape{x.dim(0), x.dim(1), history};
  const Value past = call.optional_input(3) ? call.input(3) : full(call.graph(), {x.dtype(), shape}, 0);
  const Value checked = require_shape(past, shape, {"the state must be ", shape, ", not ", past.shape()});
  // With one more sample a window fits even if there is no input.
  const Value joined = concat({checked, x, full(call.graph(), {x.dtype(), {x.dim(0), x.dim(1), 1}}, 0)}, 2);
  const Value present = slice_axis(joined, 2, x.dim(2), history);

  const Value kernel =
      require_shape(weights, {x.dim(1), 1, weights.dim(2)}, {"cannot convolve ", x.shape(), " with ", weights.shape()});
  const Value windows = slice_axis(window(widened(joined), {2}, {weights.dim(2)}, {1}, {dilation}), 2, 0, x.dim(2));
  Value y = contract(windows, squeeze(widened(kernel), {1}), {"bctk", "ck", "bct"});
  if (const Value bias = call.optional_input(2)) y = y + per_channel(widened(bias), y);
  if (call.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}})) y = swish(y);
  return {cast(y, x.dtype()), present};
}

struct UpdateRule {
  bool gated;
  bool delta;
};

/// An input of linear attention as [length, batch, heads, width], in float32 or wider.
Value by_time(Value x, const Dim& heads) { return move_axis(split_heads(widened(x), heads), 2, 0); }

/// Queries are [batch, heads, queries for each head, width]. Decays and rates follow the values, if the rule has them.
Values linear_attention_step(const UpdateRule& rule, const Values& token, Value state) {
  const Value key = token[1];
  Value update = token[2];
  if (rule.gated) state = state * broadcast_to(expand_dims(token[3], {3}), state.shape());
  if (rule.delta) update = (update - contract(key, state, {"bhk", "bhkv", "bhv"})) * token.back();
  const Value column = expand_dims(key, {3});
  state = state + column * expand_dims(update, {2});
  return {state, contract(token[0], state, {"bhgk", "bhkv", "bhgv"})};
}

/// What `linear_attention_step` takes, for every token.
Values linear_attention_tokens(Call& call, const UpdateRule& rule) {
  const std::int64_t query_heads = call.integer("q_num_heads");
  const std::int64_t key_heads = call.integer("kv_num_heads");
  const std::int64_t value_heads = call.opset() >= 29 ? call.integer("v_num_heads", 0) : 0;
  const std::int64_t heads = value_heads == 0 ? key_heads : value_heads;
  Value queries = by_time(call.input(0), query_heads);
  Value keys = by_time(call.input(1), key_heads);
  const Value values = by_time(call.input(2), heads);
  if (value_heads == 0 ? query_heads % heads != 0 : query_heads != key_heads || heads % key_heads != 0) {
    fail(query_heads, " query heads do not go with ", key_heads, " key heads and ", heads, " value heads");
  }
  queries = repeat(queries, 2, heads / key_heads);
  keys = repeat(keys, 2, heads / key_heads);
  const Dim& length = queries.dim(0);
  const Dim& batch = queries.dim(1);
  Values tokens{reshape(queries, {length, batch, heads, query_heads / key_heads, queries.dim(3)}),
                require_shape(keys, {length, batch, heads, queries.dim(3)}, {"the keys do not match the queries"}),
                require_shape(values, {length, batch, heads, values.dim(3)}, {"the values do not match the queries"})};
  if (rule.gated) tokens.push_back(exp(by_time(call.input(4), heads)));
  if (rule.delta) {
    const Value rates = broadcast_to(call.input(5), {batch, length, heads});
    tokens.push_back(by_time(rates, heads));
  }
  return tokens;
}

Values linear_attention(Call& call) {
  call.ignore("chunk_size");
  const auto rule = call.choice<UpdateRule>(
      "update_rule",
      {{"gated_delta", {true, true}}, {"linear", {false, false}}, {"gated", {true, false}}, {"delta", {false, true}}});
  const Values tokens = linear_attention_tokens(call, rule);
  const Value queries = tokens[0];
  const Dim& width = tokens[2].dim(3);
  const Type state{queries.dtype(), {queries.dim(1), queries.dim(2), queries.dim(4), width}};
  const Value past = call.optional_input(3);
  const Value initial = past ? require_shape(cast(past, state.dtype), state.shape,
                                             {"the state must be ", state.shape, ", not ", past.shape()})
                             : full(call.graph(), state, 0);

  const bool yields_states = call.opset() >= 29 && call.has_output_from(2);
  Recurrence recurrence{tokens, {initial}, {{state.dtype, {queries.dim(1), queries.dim(2), queries.dim(3), width}}}};
  if (yields_states) recurrence.yields.push_back(state);
  const Values results = recur(recurrence, [&](const Capture&, const Values& token, const Values& before) {
    Values next = linear_attention_step(rule, token, before[0]);
    if (yields_states) next.push_back(next[0]);
    return next;
  });

  const double scale = call.real("scale", 0);
  const Value y = results[1] * (scale == 0 ? default_scale(queries) : scalar_like(queries, scale));
  const Value packed = reshape(move_axis(y, 0, 1), {y.dim(1), y.dim(0), y.dim(2) * y.dim(3) * y.dim(4)});
  const DType state_type = (past ? past : call.input(0)).dtype();
  Values outputs{cast(packed, call.input(0).dtype()), cast(results[0], state_type)};
  if (yields_states) outputs.push_back(cast(move_axis(results[2], 0, 1), state_type));
  return outputs;
}

/// log(exp(a) + exp(b)), which is right for infinities too.
Value log_add_exp(Value a, Value b) {
  const Value gap = where(equal(a, b), scalar_like(a, 0), -abs(a - b));
  const Value greater = maximum(a, b);
  return greater + softplus(gap);
}

Value log_cumulative_sum_exp(Call& call) {
  const std::int64_t axis = call.integer("axis", 0);
  const Value x = move_axis(widened(call.input(0)), axis, 0);
  const Type element{x.dtype(), {x.shape().begin() + 1, x.shape().end()}};
  const Value nothing = full(call.graph(), element, -std::numeric_limits<double>::infinity());
  const Values results =
      recur({{x}, {nothing}, {element}}, [](const Capture&, const Values& next, const Values& total) {
        return Values(2, log_add_exp(total[0], next[0]));
      });
  return cast(move_axis(results[1], 0, axis), call.input(0).dtype());
}

}  // namespace

Operators stateful_operators() {
  return {
      {"CausalConvWithState", causal_convolution},
      {"LinearAttention", linear_attention},
      {"LogCumSumExp", log_cumulative_sum_exp},
  };
}

}  // namespace kiln::onnx
