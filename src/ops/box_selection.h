// Choosing among the boxes of a detector.
#pragma once

#include <optional>

#include "ops/regions.h"

namespace kiln::ops {

/// `non_max_suppression` of boxes [box, 4] with scores [box]. Gives the int64 positions of those that stay, best first.
/// If there are integer `classes` [box], a box drops only those of its own, and `most_boxes` counts them all.
Value surviving_positions(Value boxes, Value scores, const Suppression& suppression, Value classes = {});

/// Which boxes `select_detections` keeps. A negative count is no limit.
struct Selection {
  std::int64_t candidates;  // of each class
  std::int64_t kept;        // of each image
  double score;             // to exceed
  double overlap;
  double decay;   // of `overlap`, after each box that stays
  double margin;  // one if a box includes its last row and column
};

/// Gives an int64 row (image, class, box) for each box that stays, by image, class and score. `boxes` is [batch, class
/// or 1, box, 4], and `scores` is [batch, class, box].
Value select_detections(Value boxes, Value scores, const Selection& by);

/// Rows [batch, row, field], of which each image has its valid ones first, in their order, and then -1.
struct ValidRows {
  Value counts;  // int64 [batch]
  Value rows;
  Value positions;  // int64 [batch, row]: where each came from
};

/// `valid` is bool [batch, row].
ValidRows valid_rows_first(Value rows, Value valid);

/// Relay's operator. A row is valid if its score exceeds the scalar `threshold`, and its class is not negative.
ValidRows get_valid_counts(Value rows, Value threshold, std::int64_t score_field,
                           std::optional<std::int64_t> class_field);

/// Regions from rows [region, 5], each the number of an image and four corners, which are multiplied by `scale`.
Regions numbered_regions(Value rows, double scale, const Ints& bins);

}  // namespace kiln::ops
