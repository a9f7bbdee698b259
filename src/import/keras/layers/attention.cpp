// Attention, with one head or many.
#include "ops/attention.h"

#include <algorithm>

#include "import/keras/layers/layers.h"
#include "import/keras/layers/masked_softmax.h"

namespace kiln::keras {
namespace {

using namespace ops;

/// From then on the layers with heads mostly call dot_product_attention, which does not zero a row that is all hidden.
constexpr Version kCallsDotProduct{3, 7};
/// From then on MultiHeadAttention takes the masks off its inputs, so that later layers find none on them. It also
/// ignores the argument `query_mask`.
constexpr Version kErasesMasks{3, 8};
/// From then on Attention and AdditiveAttention zero a row that is all hidden.
constexpr Version kOneHeadZeroesHidden{3, 16};

void pass_over_dropout(Call& call) {
  if (call.real("dropout", 0) > 0) expect_inference(call, "is random");
}

/// How far each query is ahead of each key, as [queries, keys].
Value distances(Value queries, Value keys) {
  const Shape shape{queries.dim(1), keys.dim(1)};
  const Value query = coordinate(queries.graph(), shape, 0);
  return query - coordinate(queries.graph(), shape, 1);
}

Value causal_mask(Value queries, Value keys) {
  const Value ahead = distances(queries, keys);
  return less_equal(scalar_like(ahead, 0), ahead);
}

// One head, and no projections.

Value additive_scores(Value queries, Value keys, Value inner_scale, Value outer_scale) {
  const Value rows = expand_dims(queries, {-2});
  const Value sums = rows + expand_dims(keys, {-3});
  const Value terms = tanh(inner_scale ? sums * inner_scale : sums);
  return sum(outer_scale ? terms * outer_scale : terms, {-1});
}

Value luong_scores(Call& call, Value queries, Value keys) {
  const Value scale = call.weight("scale", {});
  if (call.choice<bool>("score_mode", {{"dot", false}, {"concat", true}})) {
    return additive_scores(queries, keys, scale, call.weight("concat_score_weight", {}));
  }
  const Value products = matmul(queries, move_axis(keys, -1, -2));
  return scale ? products * scale : products;
}

Value bahdanau_scores(Call& call, Value queries, Value keys) {
  return additive_scores(queries, keys, {}, call.weight("scale", {queries.dim(-1)}));
}

Variables one_head_variables(const Datum& config) {
  const Datum& mode = config["score_mode"];
  return {{"scale", is_set(config, "use_scale")}, {"concat_score_weight", !mode.is_null() && mode.text() == "concat"}};
}

template <Value (*Score)(Call&, Value, Value)>
Flows one_head(Call& call) {
  call.ignore("use_scale");
  pass_over_dropout(call);
  const Flows inputs = call.operands();
  if (inputs.size() < 2) fail("it takes queries, values and perhaps keys");
  const Value queries = inputs[0].value();
  const Value values = inputs[1].value();
  Value scores = Score(call, queries, inputs.back().value());
  Value visible = inputs[1].mask() ? expand_dims(inputs[1].mask(), {-2}) : Value();
  const bool causal = call.flag("causal");
  if (call.flag("use_causal_mask") || causal) {
    visible = both_masks(visible, causal_mask(move_axis(queries, -2, 1), move_axis(values, -2, 1)));
  }
  const bool zeroes = call.version() >= kOneHeadZeroesHidden;
  Value weights = softmax(visible ? hide_scores(scores, visible, zeroes) : scores, {-1});
  if (visible && zeroes) weights = where(visible, weights, scalar_like(weights, 0));
  Flows results{
      {masked(matmul(weights, values), inputs[0].mask()), passes_masks_of_lists(call) ? inputs[0].mask() : Value()}};
  if (call.flag("return_attention_scores")) results.emplace_back(weights);
  return results;
}

// Many heads.

Variables projection_variables(const Datum& config) {
  Variables variables;
  for (const std::string name : {"query", "key", "gate", "value", "output"}) {
    const bool exists = name != "gate" || is_set(config, "use_gate");
    variables.push_back({name + " kernel", exists, Role::kTrained, name + "_dense"});
    variables.push_back({name + " bias", exists && is_set(config, "use_bias", true), Role::kTrained, name + "_dense"});
  }
  return variables;
}

/// Takes the last `bound` axes of `x` to the axes `made`.
Value project_axes(Call& call, const std::string& name, Value x, std::int64_t bound, const Shape& made) {
  expect_rank(x, bound + 1);
  const Shape taken(x.shape().end() - bound, x.shape().end());
  Shape shape = taken;
  shape.insert(shape.end(), made.begin(), made.end());
  const Value kernel = reshape(call.weight(name + " kernel", shape), {product(taken), product(made)});
  const Value bias = call.weight(name + " bias", made);
  shape.assign(x.shape().begin(), x.shape().end() - bound);
  shape.push_back(product(taken));
  const Value y = plus_bias(matmul(reshape(x, shape), kernel), bias ? flattened(bias) : bias);
  shape.pop_back();
  shape.insert(shape.end(), made.begin(), made.end());
  return reshape(y, shape);
}

/// The axes of [batch, ..., heads, width] as `attend` wants them: the others, the heads, those attended to, the width.
struct HeadLayout {
  Ints permutation;
  std::int64_t attended;

  HeadLayout(std::int64_t rank, const Ints& axes) : attended(std::ssize(axes)) {
    for (const std::int64_t axis : axes_between(0, rank - 1)) {
      if (std::ranges::count(axes, axis) == 0) permutation.push_back(axis);
    }
    permutation.insert(permutation.end(), axes.begin(), axes.end());
    permutation.push_back(rank - 1);
  }

  Shape leading(Value x) const {
    const Shape shape = permuted(x.shape(), permutation);
    return {shape.begin(), shape.end() - 1 - attended};
  }
  Shape positions(Value x) const {
    const Shape shape = permuted(x.shape(), permutation);
    return {shape.end() - 1 - attended, shape.end() - 1};
  }
  Value folded(Value x) const {
    if (x.rank() != permutation.size()) fail("queries, keys and values must have one rank");
    Shape batch = leading(x);
    batch.pop_back();
    return reshape(transpose(x, permutation), {product(batch), x.dim(-2), product(positions(x)), x.dim(-1)});
  }
  Value unfolded(Value y, Value queries) const {
    Shape shape = permuted(queries.shape(), permutation);
    shape.back() = y.dim(-1);
    return transpose(reshape(y, shape), inverse_permutation(permutation));
  }
};

bool erases_masks(const Call& call) {
  return call.layer().type == "MultiHeadAttention" && call.version() >= kErasesMasks;
}

Value mask_argument(Call& call, std::size_t position, std::string_view name, Value fallback = {}) {
  const Flows given = call.flows_in(call.argument(position, {name}));
  return given.empty() ? fallback : cast(given[0].value(), DType::kBool);
}

/// Which keys each query sees, as [batch, queries, keys] or as the model gives it. Null if all.
Value visible_keys(Call& call, const Flow& query, const Flow& value, const Flow& key) {
  const auto along = [](Value mask, std::int64_t added) { return mask ? expand_dims(mask, {added}) : mask; };
  Value visible = mask_argument(call, 6, "attention_mask");
  const Value of_queries = mask_argument(call, 3, "query_mask", query.mask());
  visible = both_masks(visible, along(erases_masks(call) ? query.mask() : of_queries, -1));
  visible = both_masks(visible, along(mask_argument(call, 4, "value_mask", value.mask()), -2));
  visible = both_masks(visible, along(mask_argument(call, 5, "key_mask", key.mask()), -2));
  if (call.flag("use_causal_mask")) visible = both_masks(visible, along(causal_mask(query.value(), value.value()), 0));
  if (call.has("sliding_window")) {
    const Value apart = abs(distances(query.value(), value.value()));
    visible = both_masks(visible, along(less(apart, dimension(call.graph(), call.integer("sliding_window"))), 0));
  }
  return visible;
}

/// Gives the attended values, laid out as the queries are, and the weights.
Values attend_heads(Call& call, Value queries, Value keys, Value values, Value visible) {
  const std::int64_t rank = queries.rank();
  const HeadLayout layout(rank, call.axes("attention_axes", rank - 1, axes_between(1, rank - 2)));
  if (layout.attended > rank - 2 || layout.permutation[rank - 2 - layout.attended] != rank - 2 ||
      layout.permutation[0] != 0) {
    unsupported("attention along the batch or the features is not supported");
  }
  const Values folded{layout.folded(queries), layout.folded(keys), layout.folded(values)};
  Shape scores = layout.leading(queries);
  for (const Value& x : {queries, keys}) std::ranges::copy(layout.positions(x), std::back_inserter(scores));

  Attention attention;
  const bool selects = call.flag("softmax_robust_masking", !call.is_keras2());
  if (visible) {
    while (visible.rank() < scores.size()) visible = expand_dims(visible, {-2 * layout.attended - 1});
    visible = reshape(broadcast_to(visible, scores),
                      {folded[0].dim(0), folded[0].dim(1), folded[0].dim(2), folded[1].dim(2)});
    attention.modify_scores = [&](Value x) { return hide_scores(x, visible, selects); };
    const bool is_fused = call.version() >= kCallsDotProduct && rank == 4 && call.real("dropout", 0) == 0 &&
                          !call.flag("return_attention_scores");
    if (!is_fused && call.version() >= kSoftmaxZeroesHidden) {
      attention.modify_weights = [&](Value x) { return where(visible, x, scalar_like(x, 0)); };
    }
  }
  const Attended attended = attend(folded[0], folded[1], folded[2], attention);
  return {layout.unfolded(attended.output, queries), reshape(attended.weights, scores)};
}

/// The heads and the width of each.
struct HeadShapes {
  Shape query;
  Shape key;
  Shape value;
};

Flows many_heads(Call& call, const HeadShapes& heads) {
  call.ignore({"use_bias", "query_shape", "key_shape", "value_shape", "flash_attention"});
  pass_over_dropout(call);
  Flows inputs = call.converted_flows_in(
      Datum::List{call.argument(0, {"query"}), call.argument(1, {"value"}), call.argument(2, {"key"})});
  if (inputs.size() < 2) fail("it takes queries, values and perhaps keys");
  const Flow& query = inputs[0];
  const auto project = [&](const char* name, const Flow& x, const Shape& made) {
    return project_axes(call, name, cast(x.value(), call.float_type()), 1, made);
  };
  const Values projected{project("query", query, heads.query), project("key", inputs.back(), heads.key),
                         project("value", inputs[1], heads.value)};
  const Value visible = visible_keys(call, query, inputs[1], inputs.back());
  const Values attended = attend_heads(call, projected[0], projected[1], projected[2], visible);
  Value y = attended[0];
  if (call.flag("use_gate")) y = y * sigmoid(project("gate", query, {y.dim(-2), y.dim(-1)}));

  const Datum& given = call.attribute("output_shape");
  Shape made{query.value().dim(-1)};
  if (!given.is_null()) made = given.is(Datum::Kind::kList) ? to_shape(given.integers()) : Shape{given.integer()};
  Flows results{{project_axes(call, "output", y, 2, made), query.mask()}};
  if (call.flag("return_attention_scores")) results.emplace_back(attended[1]);
  if (erases_masks(call)) std::ranges::for_each(inputs, &Flow::erase_mask);
  return results;
}

Flows multi_head(Call& call) {
  const Dim heads = call.integer("num_heads");
  const std::int64_t width = call.integer("key_dim");
  return many_heads(call, {{heads, width}, {heads, width}, {heads, call.integer("value_dim", width)}});
}

Flows grouped_query(Call& call) {
  const Shape shared{call.integer("num_key_value_heads"), call.integer("head_dim")};
  return many_heads(call, {{call.integer("num_query_heads"), shared[1]}, shared, shared});
}

}  // namespace

LayerClasses attention_layers() {
  return {
      {"AdditiveAttention", one_head<bahdanau_scores>, one_head_variables},
      {"Attention", one_head<luong_scores>, one_head_variables},
      {"GroupedQueryAttention", grouped_query, projection_variables},
      {"MultiHeadAttention", multi_head, projection_variables},
  };
}

}  // namespace kiln::keras
