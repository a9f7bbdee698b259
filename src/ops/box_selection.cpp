#include "ops/box_selection.h"

#include <cmath>

#include "ops/boxes.h"
#include "ops/control.h"
#include "ops/indexing.h"
#include "ops/reductions.h"
#include "ops/sorting.h"
#include "support/error.h"

namespace kiln::ops {

Value surviving_positions(Value boxes, Value scores, const Suppression& suppression, Value classes) {
  Graph& graph = boxes.graph();
  const Message mismatch{"expected boxes [box, 4] and scores [box], not ", boxes.shape(), " and ", scores.shape()};
  require(graph, scores.rank() - 1, mismatch);
  boxes = require_shape(boxes, {scores.dim(0), 4}, mismatch);
  if (!classes) {
    boxes = expand_dims(boxes, {0});
    return field_of(non_max_suppression(boxes, expand_dims(scores, {0, 1}), suppression), 2);
  }
  if (!is_integer(classes.dtype())) fail("classes must be integers, not ", classes.dtype());
  classes = require_shape(classes, scores.shape(),
                          {"expected a class for each of the boxes ", boxes.shape(), ", not ", classes.shape()});
  const Value score = suppression.score_to_exceed ? suppression.score_to_exceed : scalar(graph, DType::kFloat32, NAN);
  const Values operands{cast(boxes, DType::kFloat32),
                        cast(scores, DType::kFloat32),
                        cast(suppression.most_boxes, DType::kInt64),
                        cast(suppression.most_overlap, DType::kFloat32),
                        cast(score, DType::kFloat32),
                        cast(classes, DType::kInt64)};
  const Dim count = graph.fresh_symbol("count");
  return external("suppress_within_classes", operands, {{DType::kInt64, {count}}}, {count})[0];
}

Value select_detections(Value boxes, Value scores, const Selection& by) {
  Graph& graph = boxes.graph();
  const std::vector settings{by.score, by.overlap, by.decay, by.margin};
  const Values operands{cast(boxes, DType::kFloat32), cast(scores, DType::kFloat32),
                        dimensions(graph, {by.candidates, by.kept}),
                        constant(graph, Tensor::of_floats(DType::kFloat32, {4}, settings))};
  const Dim count = graph.fresh_symbol("count");
  return external("select_detections", operands, {{DType::kInt64, {count, 3}}}, {count})[0];
}

ValidRows valid_rows_first(Value rows, Value valid) {
  Graph& graph = rows.graph();
  const Value counts = sum(cast(valid, DType::kInt64), {1});
  const Value order = sort_positions(cast(valid, DType::kUint8), 1, true);
  const Value sorted = gather(rows, {coordinate(graph, order.shape(), 0), order});
  const Value is_filled = map(Function::kLess, {coordinate(graph, order.shape(), 1), expand_dims(counts, {1})});
  return {counts, map(Function::kSelect, {expand_dims(is_filled, {2}), sorted, scalar_like(rows, -1)}),
          where(is_filled, order, scalar_like(order, -1))};
}

ValidRows get_valid_counts(Value rows, Value threshold, std::int64_t score_field,
                           std::optional<std::int64_t> class_field) {
  if (rows.rank() != 3) fail("expected detections [batch, box, field], not ", rows.shape());
  const auto field = [&](std::int64_t position) {
    const Message missing{"the detections ", rows.shape(), cat(" have no field ", position)};
    require(rows.graph(), position < 0 || position >= kLargestSymbol, missing);
    require(rows.graph(), max(position + 1 - rows.dim(2), 0), missing);
    return field_of(rows, position);
  };
  threshold = cast(threshold, rows.dtype());
  const Value is_likely = less(threshold, field(score_field));
  if (!class_field) return valid_rows_first(rows, is_likely);
  const Value has_class = map(Function::kLessEqual, {scalar_like(rows, 0), field(*class_field)});
  return valid_rows_first(rows, map(Function::kAnd, {is_likely, has_class}));
}

Regions numbered_regions(Value rows, double scale, const Ints& bins) {
  const Message mismatch{"expected regions [region, 5], each the number of an image and a box, not ", rows.shape()};
  require(rows.graph(), rows.rank() - 2, mismatch);
  rows = require_shape(rows, {rows.dim(0), 5}, mismatch);
  return {cast(field_of(rows, 0), DType::kInt64), slice_axis(rows, 1, 1, 4) * scale, bins};
}

}  // namespace kiln::ops
