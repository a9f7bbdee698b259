// Operators that drop the boxes that better ones overlap.
#include <cmath>

#include "import/control_flow.h"
#include "import/paddle/operators/boxes.h"
#include "import/slicing.h"
#include "ops/box_selection.h"
#include "ops/lookups.h"
#include "ops/ordering.h"
#include "ops/regions.h"
#include "ops/sorting.h"

namespace kiln::paddle {
namespace {

using namespace ops;

using enum Function;

Value column(Value rows, std::int64_t position) { return select_along(rows, 1, position); }

/// No threshold lets the others through.
Value only_where(Value condition, Value scores) { return where(condition, scores, scalar_like(scores, -INFINITY)); }

/// `scores` is [batch, class, box].
Value without_background(Call& call, Value scores) {
  const std::int64_t background = call.integer("background_label", 0);
  const Value labels = coordinate(call.graph(), of_rank(scores, 3).shape(), 1);
  return background < 0 ? scores : only_where(map(kNot, {equal(labels, scalar_like(labels, background))}), scores);
}

/// The boxes that all classes share, as [batch, box, 4].
Value shared_boxes(Call& call, Value scores) {
  const Value boxes = call.input(0);
  return require_shape(boxes, {scores.dim(0), scores.dim(2), 4},
                       {"the boxes ", boxes.shape(), " do not suit the scores ", scores.shape()});
}

/// A row of class, score and corners for each box; its place in the input; and how many each image has.
Values detections(Value labels, Value scores, Value boxes, Value places, Value counts) {
  const Value rows = concat({expand_dims(cast(labels, boxes.dtype()), {1}), expand_dims(scores, {1}), boxes}, 1);
  return {rows, expand_dims(cast(places, DType::kInt32), {1}), counts};
}

Selection selection_of(Call& call) {
  return {call.integer("nms_top_k"),       call.integer("keep_top_k"), call.real("score_threshold"),
          call.real("nms_threshold", 0.3), call.real("nms_eta", 1),    call.flag("normalized", true) ? 0.0 : 1.0};
}

/// The second stage of a detector has scores [region, class], a box for each, and a count of regions for each image.
Values suppress_regions(Call& call) {
  const Value scores = call.input(1);
  const Value boxes =
      require_shape(call.input(0), {scores.dim(0), scores.dim(1), 4}, {"expected a box for each of ", scores.shape()});
  const Value counts = call.optional_input(2) ? call.input(2) : dimensions(call.graph(), {scores.dim(0)});
  const Dim& batch = counts.dim(0);
  const Value images = repeated_positions(counts, scores.dim(0));
  const Value own = only_where(expand_dims(one_hot(images, batch, 0), {1}), transpose(scores, {1, 0}));
  const Value by_class = broadcast_to(move_axis(boxes, 0, 1), {batch, scores.dim(1), scores.dim(0), 4});
  Value rows = select_detections(by_class, without_background(call, own), selection_of(call));
  // Within a class these stay in the order of the input.
  const Value keys = sum(rows * dimensions(call.graph(), dense_strides(own.shape())), {1});
  rows = gather(rows, {sort_positions(keys, 0, false)});
  const Values at{column(rows, 2), column(rows, 1)};
  const Value places = at[0] * dimension(call.graph(), scores.dim(1)) + at[1];
  return detections(at[1], gather(scores, at), gather(boxes, at), places, count_by_image(column(rows, 0), batch));
}

Values suppress_by_class(Call& call) {
  if (call.input(1).rank() == 2) return suppress_regions(call);
  call.ignore_input(2);
  const Value scores = without_background(call, call.input(1));
  const Value boxes = shared_boxes(call, scores);
  const Value rows = select_detections(expand_dims(boxes, {1}), scores, selection_of(call));
  const Value image = column(rows, 0);
  const Value label = column(rows, 1);
  const Value box = column(rows, 2);
  return detections(label, gather(call.input(1), {image, label, box}), gather(boxes, {image, box}),
                    image * dimension(call.graph(), boxes.dim(1)) + box, count_by_image(image, boxes.dim(0)));
}

/// The first version gives [[-1]] where it finds nothing.
Items suppress_or_flag(Call& call) {
  const Value rows = suppress_by_class(call)[0];
  const auto flag = [&](Draft& draft) { return Items{full(draft.graph(), {rows.dtype(), {1, 1}}, -1)}; };
  const Value found_any = cast(dimension(call.graph(), rows.dim(0)), DType::kBool);
  return choose(call.draft(), found_any, [&](Draft&) { return Items{rows}; }, flag);
}

/// For boxes [..., box, 4] with the best first, the factor by which each one's score falls.
Value matrix_decay(Call& call, Value boxes) {
  const double margin = call.flag("normalized", true) ? 0 : 1;
  const Value own = expand_dims(boxes, {-2});
  const Value other = expand_dims(boxes, {-3});
  const Value sides =
      minimum(greatest_corner(own), greatest_corner(other)) - maximum(least_corner(own), least_corner(other));
  const Value shared = area_within(sides, margin);
  const Value either = area_within(sides_of(own, 0), margin) + area_within(sides_of(other, 0), margin) - shared;
  const Value zero = scalar_like(boxes, 0);
  const Value overlap =
      triangle(where(less(zero, shared), shared / either, zero), Triangle::kLower, dimension(call.graph(), -1));
  const Value worst = expand_dims(reduce(kMax, overlap, {-1}), {-2});
  const double sigma = call.real("gaussian_sigma", 2);
  const Value decay =
      call.flag("use_gaussian") ? exp((worst * worst - overlap * overlap) * sigma) : (1.0 - overlap) / (1.0 - worst);
  return reduce(kMin, where(less(decay, scalar_like(decay, 1)), decay, scalar_like(decay, 1)), {-1});
}

Dim at_most(const Dim& count, std::int64_t limit) { return limit < 0 ? count : min(count, limit); }

Values suppress_by_matrix(Call& call) {
  Graph& graph = call.graph();
  Value scores = without_background(call, call.input(1));
  const Value boxes = shared_boxes(call, scores);
  const Dim& batch = boxes.dim(0);
  const Value passes = less(scalar_like(scores, call.real("score_threshold")), scores);
  scores = only_where(passes, scores);
  // The work is quadratic, so each class has only as many candidates as the fullest.
  const Value fullest = reduce(kMax, sum(cast(passes, DType::kInt64), {2}), {0, 1});
  const Dim count = bind(minimum(maximum(fullest, dimension(graph, 1)),
                                 dimension(graph, at_most(boxes.dim(1), call.integer("nms_top_k")))),
                         "count");
  const Value best = top_positions(scores, 2, count, true);
  const Value decay = matrix_decay(call, gather(boxes, {coordinate(graph, best.shape(), 0), best}));
  scores = reshape(take_along(scores, best, 2) * decay, {batch, best.dim(1) * count});
  scores = only_where(less(scalar_like(scores, call.real("post_threshold", 0)), scores), scores);

  const Value order = top_positions(scores, 1, at_most(scores.dim(1), call.integer("keep_top_k")), true);
  const Value kept = nonzero(less(scalar_like(scores, -INFINITY), take_along(scores, order, 1)));
  const Value image = select_along(kept, 0, 0);
  const Value place = gather(order, {image, select_along(kept, 0, 1)});
  const Value box = gather(reshape(best, scores.shape()), {image, place});
  return detections(place / dimension(graph, count), gather(scores, {image, place}), gather(boxes, {image, box}),
                    image * dimension(graph, boxes.dim(1)) + box, count_by_image(image, batch));
}

/// The boxes come with the best first.
Value suppress_in_order(Call& call) {
  const Value boxes = checked_boxes(call.input(0), 2);
  const Value scores = reshape(-iota(call.graph(), boxes.dim(0)), {1, 1, boxes.dim(0)});
  const Suppression suppression{dimension(call.graph(), boxes.dim(0)), scalar_like(boxes, call.real("threshold"))};
  return column(non_max_suppression(expand_dims(boxes, {0}), cast(scores, DType::kFloat32), suppression), 2);
}

/// The best anchors of each image, moved and clipped, as [batch, box, 4]; and their scores, unless they are too small.
Values candidate_regions(Call& call, double margin) {
  const double most_growth = std::log(1000.0 / 16);
  const Value given = of_rank(call.input(0), 4);
  const Shape all{given.dim(0), given.dim(1) * given.dim(2) * given.dim(3)};
  const Value scores = reshape(move_axis(given, 1, -1), all);
  const std::int64_t limit = call.integer("pre_nms_top_n");
  const Value best = top_positions(scores, 1, at_most(all[1], limit > 0 ? limit : -1), true);
  const auto of_best = [&](std::size_t position) { return gather(reshape(call.input(position), {all[1], 4}), {best}); };
  const Value moves = reshape(move_axis(call.input(1), 1, -1), {all[0], all[1], 4});
  const Value deltas = gather(moves, {coordinate(call.graph(), best.shape(), 0), best}) * of_best(4);
  const Value bounds = vector_of(call.graph(), deltas.dtype(), {INFINITY, INFINITY, most_growth, most_growth});

  const Value whole = slice_axis(reshape(call.input(2), {all[0], 1, 2}), -1, 1, 2, -1);  // the height came first
  const Value boxes =
      relu(minimum(decode_boxes(of_best(3), minimum(deltas, bounds), margin), tile(whole - margin, {1, 1, 2})));
  const Value least = scalar_like(boxes, std::max(call.real("min_size"), 1.0));
  return {boxes,
          only_where(reduce(kAnd, less_equal(least, sides_of(boxes, margin)), {-1}), take_along(scores, best, 1))};
}

Values propose_regions(Call& call) {
  const double margin = call.flag("pixel_offset", true) ? 1 : 0;
  const Values candidates = candidate_regions(call, margin);
  // An image that has none gets a box of zeros.
  const Value zero = scalar_like(candidates[1], 0);
  const Value has_none = equal(reduce(kMax, candidates[1], {1}, kKeepDims), scalar_like(zero, -INFINITY));
  const Value boxes = pad(candidates[0], zero, Shape(3), {0, 1, 0});
  const Value scores = concat({candidates[1], only_where(has_none, zero)}, 1);

  const std::int64_t limit = call.integer("post_nms_top_n");
  const Selection selection{-1,    limit > 0 ? limit : -1, -INFINITY, call.real("nms_thresh"), call.real("eta", 1),
                            margin};
  if (selection.overlap <= 0) unsupported("nms_thresh must be positive");
  const Value rows = select_detections(expand_dims(boxes, {1}), expand_dims(scores, {1}), selection);
  const Values at{column(rows, 0), column(rows, 2)};
  return {gather(boxes, at), expand_dims(gather(scores, at), {1}), count_by_image(at[0], boxes.dim(0))};
}

}  // namespace

Operators suppression_operators() {
  return {{"generate_proposals", propose_regions},
          {"matrix_nms", suppress_by_matrix},
          {"multiclass_nms", suppress_or_flag},
          {"multiclass_nms3", suppress_by_class},
          {"nms", suppress_in_order}};
}

}  // namespace kiln::paddle
