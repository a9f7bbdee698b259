// The operators of detectors.
#include <cmath>

#include "import/mxnet/operators.h"
#include "ops/boxes.h"
#include "ops/correlation.h"
#include "ops/deformable_conv.h"
#include "ops/multibox.h"
#include "ops/operands.h"
#include "ops/proposal.h"
#include "ops/sorting.h"

namespace kiln::mxnet {
namespace {

using namespace network;
using namespace ops;
using enum Function;

std::vector<double> reals_or(Call& call, std::string_view name, const std::vector<double>& fallback) {
  return call.has(name) ? call.all_reals(name) : fallback;
}

Value prior(Call& call) {
  const Priors priors{reals_or(call, "sizes", {1}), reals_or(call, "ratios", {1}), reals_or(call, "steps", {-1, -1}),
                      reals_or(call, "offsets", {0.5, 0.5}), call.flag("clip")};
  return expand_dims(multibox_prior(call.input(0), priors), {0});
}

/// Whether each of `rows` [batch, row, field] is among the first `count` of its image. All are if that is not positive.
Value is_among_first(Value rows, std::int64_t count) {
  const Value positions = coordinate(rows.graph(), {rows.dim(0), rows.dim(1)}, 1);
  return less(positions, dimension(rows.graph(), count > 0 ? count : rows.dim(1)));
}

Value only_where(Value condition, Value x, double otherwise) { return where(condition, x, scalar_like(x, otherwise)); }

/// The best rows first. Those that are not valid come last.
Value by_score(Value rows, Value scores, Value is_valid) {
  const Value order = sort_positions(only_where(is_valid, scores, -INFINITY), 1, true);
  return gather(rows, {coordinate(rows.graph(), order.shape(), 0), order});
}

/// Which of the candidates [batch, box] no better one of the same image and class overlaps. `classes` may be null.
Value survivors(Value boxes, Value scores, Value classes, Value is_candidate, double most_overlap) {
  Graph& graph = boxes.graph();
  Value groups = coordinate(graph, scores.shape(), 0);
  if (classes) groups = groups + cast(classes, DType::kInt64) * dimension(graph, scores.dim(0));
  const Dim count = product(scores.shape());
  const Suppression limits{dimension(graph, count), scalar_like(scores, most_overlap), scalar_like(scores, -INFINITY)};
  const Value kept = surviving_positions(
      merge_axes(boxes, 0, 1), flattened(only_where(is_candidate, scores, -INFINITY)), limits, flattened(groups));
  return reshape(scatter(full(graph, {DType::kBool, {count}}, 0), full(graph, {DType::kBool, kept.shape()}, 1), {kept}),
                 scores.shape());
}

/// A row that is suppressed keeps its place, with the class -1. Those after the `nms_topk` best are not even sorted.
Value detection(Call& call) {
  if (call.integer("background_id", 0) != 0) unsupported("the background must be class 0");
  const MultiboxDecoding decoding{scalar_like(call.input(0), call.real("threshold", 0.01)),
                                  reals_or(call, "variances", {0.1, 0.1, 0.2, 0.2}), call.flag("clip", true)};
  const Value unsorted =
      multibox_transform_loc(call.input(0), call.input(1), squeeze(call.input(2), {0}), decoding).rows;
  const double overlap = call.real("nms_threshold", 0.5);
  const bool ignores_classes = call.flag("force_suppress");
  const Value is_first = is_among_first(unsorted, call.integer("nms_topk", -1));
  if (overlap <= 0 || overlap > 1) return unsorted;

  const Value is_valid = less_equal(scalar_like(unsorted, 0), field_of(unsorted, 0));
  const Value rows = where(expand_dims(is_first, {2}), by_score(unsorted, field_of(unsorted, 1), is_valid), unsorted);
  const Value stays =
      survivors(slice_axis(rows, 2, 2, 4), field_of(rows, 1), ignores_classes ? Value() : field_of(rows, 0),
                map(kAnd, {is_valid, is_first}), std::nextafter(static_cast<float>(overlap), 0.0F));
  return concat({expand_dims(only_where(stays, field_of(rows, 0), -1), {2}), slice_axis(rows, 2, 1, 5)}, 2);
}

/// The rows that stay come first, best first, and then rows of -1.
Value box_nms(Call& call) {
  const Value given = with_rank(call.input(0), 3);
  if (call.text("in_format", "corner") != "corner" || call.text("out_format", "corner") != "corner")
    unsupported("boxes must be corners");
  const auto fields = [&](Value rows, const char* name, std::int64_t fallback, std::int64_t count) {
    return window_of(rows, 2, call.integer(name, fallback), count);
  };
  const auto scores = [&](Value rows) { return squeeze(fields(rows, "score_index", 1, 1), {2}); };
  const auto classes = [&](Value rows) {
    return call.integer("id_index", -1) < 0 ? Value() : squeeze(fields(rows, "id_index", -1, 1), {2});
  };
  const auto is_valid = [&](Value rows) {
    const Value is_likely = less(scalar_like(rows, call.real("valid_thresh", 0)), scores(rows));
    const Value background = scalar_like(rows, call.integer("background_id", -1));
    return classes(rows) ? map(kAnd, {is_likely, not_equal(classes(rows), background)}) : is_likely;
  };
  const Value all = merge_axes(given, 0, given.rank() - 3);
  const Value rows = by_score(all, scores(all), is_valid(all));
  const Value is_candidate = map(kAnd, {is_valid(rows), is_among_first(rows, call.integer("topk", -1))});
  const Value stays =
      survivors(fields(rows, "coord_start", 2, 4), scores(rows), call.flag("force_suppress") ? Value() : classes(rows),
                is_candidate, call.real("overlap_thresh", 0.5));
  return reshape(valid_rows_first(rows, stays).rows, call.input(0).shape());
}

/// A `clip` limits how far a box grows.
Value box_decode(Call& call) {
  const Value scales =
      vector_of(call.graph(), {call.real("std0", 1), call.real("std1", 1), call.real("std2", 1), call.real("std3", 1)});
  const double limit = call.real("clip", -1) > 0 ? call.real("clip") : INFINITY;
  const Value deltas = minimum(call.input(0) * scales, vector_of(call.graph(), {INFINITY, INFINITY, limit, limit}));
  if (call.choice<bool>("format", {{"center", false}, {"corner", true}})) return decode_boxes(call.input(1), deltas, 0);
  const Values halves = split_evenly(call.input(1), -1, 2);
  return decode_boxes(concat({halves[0] - halves[1] / 2, halves[0] + halves[1] / 2}, -1), deltas, 0);
}

Regions regions_of(Call& call) {
  return numbered_regions(call.input(1), call.real("spatial_scale"), call.per_axis("pooled_size", 2));
}

Value roi_pooling(Call& call) {
  Regions regions = regions_of(call);
  regions.corners = round_half_away(regions.corners);
  return max_roi_pool(call.input(0), regions);
}

Value aligned_pooling(Call& call) {
  if (call.flag("position_sensitive")) unsupported("position_sensitive is not supported");
  Regions regions = regions_of(call);
  if (call.flag("aligned")) regions.corners = regions.corners - 0.5;
  return roi_align(call.input(0), regions,
                   {std::max<std::int64_t>(call.integer("sample_ratio", -1), 0), !call.flag("aligned")});
}

Values propose(Call& call) {
  call.ignore("output_score");
  const Proposals found = proposal(
      call.input(0), call.input(1), call.input(2),
      {reals_or(call, "scales", {4, 8, 16, 32}), reals_or(call, "ratios", {0.5, 1, 2}),
       call.integer("feature_stride", 16), call.real("threshold", 0.7), call.integer("rpn_pre_nms_top_n", 6000),
       call.integer("rpn_post_nms_top_n", 300), call.real("rpn_min_size", 16), call.flag("iou_loss")});
  return {found.regions, expand_dims(found.scores, {1})};
}

/// MXNet does not fade out beyond the image: a tap gives zero from the first edge on, and the last pixel up to the
/// other.
Deformation with_sharp_edges(Value x, Value weights, Value offsets, const Sliding& sliding, std::int64_t groups) {
  const Shape taps{offsets.dim(0), groups, weights.dim(2), weights.dim(3), 2, offsets.dim(2), offsets.dim(3)};
  Values moves = unstack_along(reshape(offsets, taps), 4, 2);
  Values are_inside;
  for (const int axis : {0, 1}) {
    const auto along = [&](int own) { return coordinate(x.graph(), moves[axis].shape(), own + axis); };
    const Value start = along(4) * sliding.strides[axis] + along(2) * sliding.dilations[axis];
    const Value own = cast(start - dimension(x.graph(), sliding.before[axis]), offsets.dtype());
    const Value extent = cast(dimension(x.graph(), x.dim(2 + axis)), offsets.dtype());
    are_inside.insert(are_inside.end(), {less_equal(-own, moves[axis]), less(own + moves[axis], extent)});
    moves[axis] = minimum(moves[axis], extent - 1 - own);
  }
  return {reshape(stack(moves, 4), offsets.shape()), merge_axes(cast(fold(kAnd, are_inside), offsets.dtype()), 1, 3),
          groups};
}

Value deformable_convolution(Call& call) {
  call.ignore({"kernel", "num_filter", "layout"});
  const Value x = of_rank(call.input(0), 4);
  const Sliding sliding = sliding_of(call, 2);
  const Deformation deformation =
      with_sharp_edges(x, call.input(2), call.input(1), sliding, call.integer("num_deformable_group", 1));
  const Value y = deformable_conv(x, call.input(2), deformation, sliding, call.integer("num_group", 1));
  return with_bias(y, call.flag("no_bias") ? Value() : call.input(3));
}

Value correlate(Call& call) {
  const Sliding sliding = padded(call.per_axis("stride1", 2, 1), {1, 1}, call.per_axis("pad_size", 2, 0));
  return correlation(call.input(0), call.input(1),
                     {call.integer("kernel_size", 1), call.integer("max_displacement", 1), call.integer("stride2", 1),
                      sliding, call.flag("is_multiply", true)});
}

}  // namespace

Rows detection_operators() {
  return {{"multiboxprior", prior},      {"multiboxdetection", detection},
          {"boxnms", box_nms},           {"roipooling", roi_pooling},
          {"roialign", aligned_pooling}, {"proposal", propose},
          {"multiproposal", propose},    {"deformableconvolution", deformable_convolution},
          {"correlation", correlate},    {"boxdecode", box_decode}};
}

}  // namespace kiln::mxnet
