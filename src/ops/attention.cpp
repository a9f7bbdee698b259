#include "ops/attention.h"

#include <cmath>
#include <limits>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/normalization.h"
#include "ops/reductions.h"
#include "ops/registry.h"
#include "ops/sources.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

constexpr double kHidden = -std::numeric_limits<double>::infinity();

void expect_heads(Value x) {
  if (x.rank() != 4) fail("expected the axes [batch, heads, length, width], not ", x.shape());
}

/// The product of each head of `x` with the head of `shared` that its group has, whose last axes have these letters.
Value grouped_product(Value x, Value shared, const std::string& letters) {
  const Dim& heads = x.dim(1);
  const Dim& groups = shared.dim(1);
  if (heads == groups) return contract(x, shared, {"bhmk", "bh" + letters, "bhmn"});
  const Message uneven{heads, " query heads cannot share ", groups, " heads"};
  require(x.graph(), min(groups - 1, 0), uneven);
  require(x.graph(), mod(heads, groups), uneven);
  const Value grouped = reshape(x, {x.dim(0), groups, floor_div(heads, groups), x.dim(2), x.dim(3)});
  const Value y = contract(grouped, shared, {"bhgmk", "bh" + letters, "bhgmn"});
  return reshape(y, {y.dim(0), heads, y.dim(3), y.dim(4)});
}

Value weights_of(Value scores, Value sinks) {
  if (!sinks) return softmax(scores, {3});
  const Value column = broadcast_to(per_channel(sinks, scores), {scores.dim(0), scores.dim(1), scores.dim(2), 1});
  return slice_axis(softmax(concat({scores, cast(column, scores.dtype())}, 3), {3}), 3, 0, scores.dim(3));
}

/// Whether each query has a key to look at. The masks decide that, so that a NaN among the scores stays one.
Value sees_any(const Attention& attention) {
  Value seen = attention.visible;
  if (attention.bias) {
    const Value hidden = equal(attention.bias, scalar_like(attention.bias, kHidden));
    seen = both_masks(seen, map(Function::kNot, {hidden}));
  }
  return seen && seen.rank() > 0 ? reduce(Function::kOr, seen, {-1}, kKeepDims) : seen;
}

Values update_cache_body(const Values& operands, const Attributes& attributes) {
  const auto [past, fresh, starts] = std::tie(operands[0], operands[1], operands[2]);
  for (const Value& x : {past, fresh}) expect_heads(x);
  const Value zero = scalar_like(past, 0);
  const Value grown = pad(past, zero, Shape(4), {0, 0, max(attributes.dim("total") - past.dim(2), 0), 0});
  const Value kept = move_axis(prefix_mask(starts, grown.dim(2)), 3, 2);
  return {write_cache(where(kept, grown, zero), fresh, positions_from(starts, fresh.dim(2)), 2)};
}

const Op kUpdateCache{.name = "update_cache", .arity = 3, .body = update_cache_body};

}  // namespace

Family attention_ops() { return {&kUpdateCache}; }

Value split_heads(Value x, const Dim& heads) {
  if (x.rank() != 3) fail("expected the axes [batch, length, features], not ", x.shape());
  const Message uneven{"cannot split ", x.shape(), " into ", heads, " heads"};
  require(x.graph(), min(heads - 1, 0), uneven);
  require(x.graph(), mod(x.dim(2), heads), uneven);
  return move_axis(reshape(x, {x.dim(0), x.dim(1), heads, floor_div(x.dim(2), heads)}), 2, 1);
}

Value merge_heads(Value x) { return reshape(move_axis(x, 1, 2), {x.dim(0), x.dim(2), x.dim(1) * x.dim(3)}); }

Value default_scale(Value queries) {
  const Dim& width = queries.dim(-1);
  if (width.is_constant()) return scalar_like(queries, 1 / std::sqrt(width.value()));
  return 1.0 / sqrt(cast(dimension(queries.graph(), width), queries.dtype()));
}

Attended attend(Value queries, Value keys, Value values, const Attention& attention) {
  for (const Value& x : {queries, keys, values}) expect_heads(x);
  const DType dtype = queries.dtype();
  Attended steps;
  steps.products = grouped_product(queries, cast(keys, dtype), "nk");
  steps.products = steps.products * (attention.scale ? scalar_like(queries, *attention.scale) : default_scale(queries));
  steps.capped = attention.softcap > 0 ? tanh(steps.products / attention.softcap) * attention.softcap : steps.products;

  const Shape shape = steps.products.shape();
  Value scores = steps.capped;
  if (attention.bias) scores = scores + broadcast_to(cast(attention.bias, dtype), shape);
  if (attention.visible) {
    const Value hidden = scalar_like(scores, kHidden);
    scores = where(broadcast_to(attention.visible, shape), scores, hidden);
  }
  steps.scores = attention.modify_scores ? attention.modify_scores(scores) : scores;

  Value weights = weights_of(steps.scores, attention.sinks);
  if (const Value sees = attention.zero_if_blind ? sees_any(attention) : Value()) {
    const Value zero = scalar_like(weights, 0);
    weights = where(broadcast_to(sees, shape), weights, zero);
  }
  steps.weights = attention.modify_weights ? attention.modify_weights(weights) : weights;
  steps.output = grouped_product(steps.weights, cast(values, dtype), "kn");
  return steps;
}

Value band_mask(Value positions, const Dim& keys, const Band& band) {
  if (!band.before && !band.after) return {};
  Graph& graph = positions.graph();
  const Value query = expand_dims(positions, {1, 3});
  const Value key = iota(graph, keys);
  // No axis is longer than this, and with it the sums cannot overflow.
  const auto reach = [&](std::int64_t bound) { return dimension(graph, std::min(bound, kLargestSymbol)); };
  const Value not_late = band.after ? less_equal(key, query + reach(*band.after)) : Value();
  return both_masks(not_late, band.before ? less_equal(query - reach(*band.before), key) : Value());
}

Value prefix_mask(Value counts, const Dim& keys) {
  const Value ends = reshape(cast(counts, DType::kInt64), {product(counts.shape()), 1, 1, 1});
  return less(iota(counts.graph(), keys), ends);
}

Value both_masks(Value a, Value b) {
  if (a && b) return map(Function::kAnd, {a, b});
  return a ? a : b;
}

Value positions_from(Value starts, const Dim& count) {
  const Value column = reshape(cast(starts, DType::kInt64), {product(starts.shape()), 1});
  return column + iota(starts.graph(), count);
}

Value rotate_pairs(Value x, Value cosines, Value sines, bool interleaved) {
  expect_heads(x);
  const Dim& pairs = cosines.dim(-1);
  const Dim rest = x.dim(3) - pairs * 2;
  require(x.graph(), min(rest, 0), {"cannot turn ", pairs, " pairs in a head of ", x.dim(3)});
  const Shape shape{x.dim(0), x.dim(1), x.dim(2), pairs};
  const auto for_each_head = [&](Value table) {
    if (table.rank() != 3) fail("expected the axes [batch, length, pairs], not ", table.shape());
    return broadcast_to(expand_dims(cast(table, x.dtype()), {1}), shape);
  };
  const Value cosine = for_each_head(cosines);
  const Value sine = for_each_head(sines);
  const std::int64_t step = interleaved ? 2 : 1;
  const Value first = slice_axis(x, 3, 0, pairs, step);
  const Value second = slice_axis(x, 3, interleaved ? 1 : pairs, pairs, step);
  Values parts{first * cosine, first * sine};
  parts[0] = parts[0] - second * sine;
  parts[1] = parts[1] + second * cosine;
  if (interleaved) {
    const Value joined = concat({expand_dims(parts[0], {4}), expand_dims(parts[1], {4})}, 4);
    parts = {reshape(joined, {x.dim(0), x.dim(1), x.dim(2), pairs * 2})};
  }
  if (rest != 0) parts.push_back(slice_axis(x, 3, pairs * 2, rest));
  return concat(parts, 3);
}

Value write_cache(Value cache, Value updates, Value positions, std::int64_t axis) {
  // With an index for every leading axis no transposition is needed, and the update can be in place.
  Shape leading(cache.shape().begin(), cache.shape().begin() + axis);
  leading.push_back(positions.dim(1));
  Values indices;
  for (std::int64_t i = 0; i < axis; ++i) indices.push_back(coordinate(cache.graph(), leading, i));
  indices.push_back(broadcast_to(expand_dims(positions, axes_between(1, axis)), leading));
  return scatter(cache, updates, indices);
}

Value update_cache(Value past, Value fresh, Value starts, const Dim& total) {
  return emit(kUpdateCache, {past, fresh, starts}, {{"total", total}});
}

bool is_cache_update(const Node& node) { return node.op == &kUpdateCache; }

Value update_hidden_cache(Value past, Value fresh, Value starts, const Dim& total) {
  const Value grown = past.dim(2).is_constant() ? past : concat({past, fresh}, 2);
  require(past.graph(), min(grown.dim(2) - total, 0),
          {"the total length is ", total, ", but the cache holds ", grown.dim(2)});
  return write_cache(grown, fresh, positions_from(starts, fresh.dim(2)), 2);
}

}  // namespace kiln::ops
