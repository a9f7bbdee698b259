// Operators that sort, search and count.
#include "ops/ordering.h"

#include "import/slicing.h"
#include "import/tensorflow/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/requirements.h"
#include "ops/segments.h"
#include "ops/sorting.h"

namespace kiln::tensorflow {
namespace {

using namespace ops;
using enum Function;

/// The first versions have `k` as an attribute.
Dim top_count(Call& call, std::size_t position) {
  if (!call.has("k")) return extent_from(call, position);
  if (call.integer("k") < 0) fail("k must not be negative, but is ", call.integer("k"));
  return call.integer("k");
}

Values top_elements(Call& call) {
  call.ignore("sorted");
  const Value places = top_positions(call.input(0), -1, top_count(call, 1), true);
  return {take_along(call.input(0), places, -1), cast(places, call.dtype("index_type", DType::kInt32))};
}

/// The exact answer is as good an approximation as any.
Values nearly_top_elements(Call& call) {
  call.ignore({"recall_target", "reduction_input_size_override"});
  if (!call.flag("aggregate_to_topk", true)) unsupported("aggregate_to_topk = false is not supported");
  const std::int64_t axis = call.integer("reduction_dimension", -1);
  const Value places = top_positions(call.input(0), axis, top_count(call, 1), call.flag("is_max_k", true));
  return {take_along(call.input(0), places, axis), cast(places, DType::kInt32)};
}

Value nth_element(Call& call) {
  const Dim n = extent_from(call, 1);
  const Value places = top_positions(call.input(0), -1, n + 1, call.flag("reverse"));
  return select_along(take_along(call.input(0), places, -1), -1, n);
}

Value is_in_top(Call& call) {
  const Value scores = call.input(0);
  const Value target = expand_dims(cast(call.input(1), DType::kInt64), {1});
  const Value is_target = equal(target, iota(call.graph(), scores.dim(1)));
  const Value own = sum(where(is_target, scores, scalar_like(scores, 0)), {1}, kKeepDims);
  const Value better = sum(cast(less(own, scores), DType::kInt64), {1});
  const Value decidable = map(kAnd, {reduce(kOr, is_target, {1}), reduce(kAnd, is_finite(scores), {1})});
  return map(kAnd, {decidable, less(better, dimension(call.graph(), top_count(call, 2)))});
}

Values distinct_slices(Call& call) {
  const Ints axes = call.optional_input(1) ? call.static_integers(call.input(1), "axis") : Ints();
  if (axes.size() > 1) fail("it takes one axis, not ", axes);
  const std::int64_t axis = axes.empty() ? 0 : axes[0];
  const Values found = unique_in_order(move_axis(call.input(0), axis, 0));
  const DType index = call.dtype("out_idx", DType::kInt32);
  return {move_axis(found[0], 0, axis), cast(found[2], index), cast(found[3], index)};
}

Values distinct_without_counts(Call& call) {
  const Values found = distinct_slices(call);
  return {found[0], found[1]};
}

template <bool kAfterEquals>
Value insertion_places(Call& call) {
  return cast(search_sorted(call.input(0), call.input(1), kAfterEquals), call.dtype("out_type", DType::kInt32));
}

Value bucket_numbers(Call& call) { return cast(bucketize(call.input(0), call.reals("boundaries")), DType::kInt32); }

/// Counts within each row of the integers `bins`. Those from `size` on are left out, and no weights mean ones.
Value count_in_rows(Call& call, Value bins) {
  const Dim size = extent_from(call, 1);
  Value weights = call.input(2);
  const bool binary = call.flag("binary_output");
  const bool weighted = !binary && product(weights.shape()) != 0;
  weights = weighted ? reshape(weights, bins.shape()) : full(call.graph(), {weights.dtype(), bins.shape()}, 1);
  bins = cast(bins, DType::kInt64);
  require_within(bins, 0, INT64_MAX, "value");
  const Value limit = dimension(call.graph(), size);
  const Value places = coordinate(call.graph(), bins.shape(), 0) * limit + bins;
  const Value numbers = where(less(bins, limit), places, scalar_like(places, -1));
  const Value totals = reshape(reduce_segments(kAdd, weights, numbers, bins.dim(0) * size), {bins.dim(0), size});
  return binary ? minimum(totals, scalar_like(totals, 1)) : totals;
}

Value count_bins(Call& call) { return squeeze(count_in_rows(call, expand_dims(flattened(call.input(0)), {0})), {0}); }

Value count_dense_bins(Call& call) {
  return call.input(0).rank() == 2 ? count_in_rows(call, call.input(0)) : count_bins(call);
}

Value histogram(Call& call) {
  const auto wide = [](Value x) { return cast(x, DType::kFloat64); };
  const Dim count = extent_from(call, 2);
  const Value low = select_along(call.input(1), 0, 0);
  const Value step = (wide(select_along(call.input(1), 0, 1)) - wide(low)) / wide(dimension(call.graph(), count));
  const Value distance = wide(maximum(call.input(0), low) - low);
  const Value bins = minimum(cast(distance / step, DType::kInt64), dimension(call.graph(), count - 1));
  return cast(segment_sizes(bins, bins, count), call.dtype("dtype", DType::kInt32));
}

}  // namespace

Operators ordering_operators() {
  return {
      {"ApproxTopK", nearly_top_elements},
      {"Bincount", count_bins},
      {"Bucketize", bucket_numbers},
      {"DenseBincount", count_dense_bins},
      {"HistogramFixedWidth", histogram},
      {"InTopK", is_in_top},
      {"InTopKV2", is_in_top},
      {"LowerBound", insertion_places<false>},
      {"NthElement", nth_element},
      {"TopK", top_elements},
      {"TopKV2", top_elements},
      {"Unique", distinct_without_counts},
      {"UniqueV2", distinct_without_counts},
      {"UniqueWithCounts", distinct_slices},
      {"UniqueWithCountsV2", distinct_slices},
      {"UpperBound", insertion_places<true>},
  };
}

}  // namespace kiln::tensorflow
