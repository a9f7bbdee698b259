// Scaled dot-product attention, and what goes round it. Queries, keys and values are [batch, heads, length, width].
#pragma once

#include <functional>
#include <optional>

#include "ir/graph.h"

namespace kiln::ops {

/// Between that layout and [batch, length, heads * width].
Value split_heads(Value x, const Dim& heads);
Value merge_heads(Value x);

/// One over the square root of the width of `queries`, as a scalar of their type.
Value default_scale(Value queries);

/// Masks and biases broadcast to the scores, which are [batch, query heads, queries, keys]. Any may be null.
struct Attention {
  std::optional<double> scale;
  double softcap = 0;  // if positive, a smooth bound on the scores before the bias
  Value bias;
  Value visible;
  /// Whether a query that the mask and the bias leave no key gives zeros. It gives NaN otherwise.
  bool zero_if_blind = false;
  /// For each head, the score of one more key, whose value is zero.
  Value sinks;
  /// Applied just before and just after the softmax.
  std::function<Value(Value)> modify_scores;
  std::function<Value(Value)> modify_weights;
};

/// The output, and the steps on the way to it.
struct Attended {
  Value products;
  Value capped;
  Value scores;
  Value weights;
  Value output;
};

/// Computes in the type of `queries`. Neighbouring query heads share a head of the keys and values, if those have
/// fewer.
Attended attend(Value queries, Value keys, Value values, const Attention& attention);

/// Which keys a query sees, by its position. An absent bound is no bound.
struct Band {
  std::optional<std::int64_t> before;
  std::optional<std::int64_t> after;
};
/// The mask for queries whose positions among the keys are `positions`, [batch or 1, queries]. Null if all are seen.
Value band_mask(Value positions, const Dim& keys, const Band& band);
/// The mask that shows each sequence of the batch its first `counts` keys.
Value prefix_mask(Value counts, const Dim& keys);
/// What both masks show. Either may be null.
Value both_masks(Value a, Value b);

/// `count` positions on from each of `starts`, which are a scalar or one for each sequence: [batch or 1, count].
Value positions_from(Value starts, const Dim& count);

/// Rotary position embedding. The cosines and sines are [batch or 1, length, pairs], and turn that many pairs at the
/// start of each head: neighbours if `interleaved`, and otherwise one element of each half.
Value rotate_pairs(Value x, Value cosines, Value sines, bool interleaved);

/// The cache, with `updates` at `positions` along `axis`. They are [batch or 1, count], and the batch is the first
/// axis.
Value write_cache(Value cache, Value updates, Value positions, std::int64_t axis);

/// Composite `update_cache(past, fresh, starts) {total}`, on [batch, heads, length, width]: the past up to each
/// sequence's start, then the fresh keys or values, then zeros. It is `total` long, but never shrinks.
Value update_cache(Value past, Value fresh, Value starts, const Dim& total);
bool is_cache_update(const Node& node);
/// The same without the zeros, for a cache whose ends nobody sees: so it need not rewrite what is there. A past of
/// open length grows by all that is fresh.
Value update_hidden_cache(Value past, Value fresh, Value starts, const Dim& total);

}  // namespace kiln::ops
