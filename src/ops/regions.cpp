#include "ops/regions.h"

#include <cmath>

#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/requirements.h"
#include "ops/taps.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

using enum Function;

// Both pools work on tensors [region, bin row, bin column, sample row, sample column].
constexpr std::int64_t kRank = 5;
constexpr std::int64_t kBinAxis = 1;
constexpr std::int64_t kSampleAxis = 3;

Value along(std::int64_t axis, Value vector) {
  Ints others = axes_between(0, kRank);
  std::erase(others, axis);
  return expand_dims(vector, others);
}

Value count_along(std::int64_t axis, const Dim& extent, Value like) {
  return along(axis, cast(iota(like.graph(), extent), like.dtype()));
}

/// Where each region starts or ends, going down (side 0) or across (side 1).
Value edge(const Regions& regions, int side, bool end) {
  return along(0, squeeze(slice_axis(regions.corners, 1, (end ? 3 : 1) - side, 1), {1}));
}

/// Bins differ in their number of samples, so there is room for the most that any has.
Dim greatest(Value counts) {
  const Value most = reduce(kMax, cast(counts, DType::kInt64), axes_between(0, kRank));
  return bind(maximum(most, scalar_like(most, 1)), "samples");
}

Regions checked(Value images, Regions regions) {
  if (images.rank() != 4) fail("regions are taken from images of rank 4, not ", images.shape());
  if (regions.bins.size() != 2 || regions.bins[0] < 1 || regions.bins[1] < 1) {
    fail("cannot cut a region into ", regions.bins, " bins");
  }
  const Message mismatch{"expected four corners and an image for each region, not ", regions.corners.shape(), " and ",
                         regions.image.shape()};
  require(images.graph(), regions.image.rank() - 1, mismatch);
  regions.corners = require_shape(regions.corners, {regions.image.dim(0), 4}, mismatch);
  require_within(cast(regions.image, DType::kInt64), 0, images.dim(0) - 1, "batch index");
  return regions;
}

/// The greatest of `terms` [..., channel] over `axes`, among those that `counts`; 0 if none does.
Value greatest_of(Value terms, Value counts, const Ints& axes) {
  counts = expand_dims(counts, {-1});
  const Value most = reduce(kMax, where(counts, terms, scalar_like(terms, -INFINITY)), axes);
  return where(reduce(kOr, counts, {kSampleAxis, kSampleAxis + 1}), most, scalar_like(most, 0));
}

struct Samples {
  Value count;   // in each bin of a region
  Value counts;  // whether the sample is one of those
  Taps taps;
};

Samples sample_side(Value images, const Regions& regions, const Alignment& alignment, int side) {
  const Value start = edge(regions, side, false);
  const Value length = edge(regions, side, true) - start;
  const Value bin = (alignment.at_least_one_element ? clamp(length, 1, INFINITY) : length) / regions.bins[side];
  const Value count = alignment.samples > 0 ? scalar_like(bin, alignment.samples) : map(kCeil, {bin});
  const Value sample =
      count_along(kSampleAxis + side, alignment.samples > 0 ? alignment.samples : greatest(count), bin);
  const Value bin_start = start + count_along(kBinAxis + side, regions.bins[side], bin) * bin;
  const Value position = bin_start + (sample + 0.5) * bin / count;

  // Up to one element beyond the image a sample is that of its edge, and further out it is 0.
  const Value extent = cast(dimension(images.graph(), images.dim(2 + side)), bin.dtype());
  const Value counts = less(sample, count);
  const Value near = map(kAnd, {less_equal(scalar_like(bin, -1), position), less_equal(position, extent)});
  const Value within = minimum(clamp(position, 0, INFINITY), extent - 1);
  return {count, counts, linear_taps(where(map(kAnd, {counts, near}), within, scalar_like(bin, -2)))};
}

}  // namespace

Value non_max_suppression(Value boxes, Value scores, const Suppression& suppression) {
  Graph& graph = boxes.graph();
  const Message mismatch{"expected boxes [batch, box, 4] and scores [batch, class, box], not ", boxes.shape(), " and ",
                         scores.shape()};
  require(graph, scores.rank() - 3, mismatch);
  boxes = require_shape(boxes, {scores.dim(0), scores.dim(2), 4}, mismatch);
  const Value score = suppression.score_to_exceed ? suppression.score_to_exceed : scalar_like(scores, NAN);
  const Values operands{cast(boxes, DType::kFloat32), cast(scores, DType::kFloat32),
                        cast(suppression.most_boxes, DType::kInt64), cast(suppression.most_overlap, DType::kFloat32),
                        cast(score, DType::kFloat32)};
  const Dim count = graph.fresh_symbol("count");
  return external("non_max_suppression", operands, {{DType::kInt64, {count, 3}}}, {count})[0];
}

Value roi_align(Value images, const Regions& given, const Alignment& alignment) {
  const Regions regions = checked(images, given);
  const Samples rows = sample_side(images, regions, alignment, 0);
  const Samples columns = sample_side(images, regions, alignment, 1);
  const Value terms = weighted_taps(move_axis(images, 1, -1), along(0, regions.image), {rows.taps, columns.taps});
  const Ints axes{0, 1, 2 + kSampleAxis, 3 + kSampleAxis};
  if (alignment.maximum) return move_axis(greatest_of(terms, map(kAnd, {rows.counts, columns.counts}), axes), -1, 1);
  const Value count = cast(clamp(rows.count * columns.count, 1, INFINITY), images.dtype());
  return move_axis(sum(terms, axes) / (count.rank() == 0 ? count : squeeze(count, {-1})), -1, 1);
}

Value max_roi_pool(Value images, const Regions& given) {
  const Regions regions = checked(images, given);
  Values indices{along(0, regions.image)};
  Values counts;
  for (const int side : {0, 1}) {
    const Value start = edge(regions, side, false);
    const Value bin = clamp(edge(regions, side, true) - start + 1, 1, INFINITY) / regions.bins[side];
    const Value extent = dimension(images.graph(), images.dim(2 + side));
    const auto boundary = [&](Function rounding, Value bins) {
      return minimum(cast(clamp(start + map(rounding, {bins * bin}), 0, INFINITY), DType::kInt64), extent);
    };
    const Value number = count_along(kBinAxis + side, regions.bins[side], bin);
    const Value first = boundary(kFloor, number);
    const Value end = boundary(kCeil, number + 1);
    const Value place = first + count_along(kSampleAxis + side, greatest(end - first), first);
    indices.push_back(minimum(place, extent - 1));
    counts.push_back(less(place, end));
  }
  const Value terms = gather(move_axis(images, 1, -1), indices);
  return move_axis(greatest_of(terms, map(kAnd, counts), {kSampleAxis, kSampleAxis + 1}), -1, 1);
}

}  // namespace kiln::ops
