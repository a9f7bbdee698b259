// What detectors do with boxes.
#pragma once

#include "ir/graph.h"

namespace kiln::ops {

/// Scalars that say which boxes of a class stay.
struct Suppression {
  Value most_boxes;
  Value most_overlap;     // with any better box that stays: their intersection over their union
  Value score_to_exceed;  // may be null
};

/// Takes boxes [batch, box, 4], each as two opposite corners, and scores [batch, class, box]. Gives an int64 row
/// (batch, class, box) for each box that stays, with the best of a class first.
Value non_max_suppression(Value boxes, Value scores, const Suppression& suppression);

/// Rectangles in images [batch, channel, height, width], each to be cut into the same number of bins. Pooling them
/// gives [region, channel, bins...].
struct Regions {
  Value image;    // [region]
  Value corners;  // [region, 4]: left, top, right, bottom
  Ints bins;      // down and across
};

struct Alignment {
  /// Along each side of a bin. With 0, one for each element that the side spans.
  std::int64_t samples = 0;
  bool at_least_one_element = false;  // widens a region that is smaller
  /// Takes the greatest weighted element that any sample reads, and not the mean of the samples.
  bool maximum = false;
};

/// Pools bilinear samples of each bin.
Value roi_align(Value images, const Regions& regions, const Alignment& alignment);

/// The greatest element that each bin touches, or 0 if there is none. The corners are whole, and within their region.
Value max_roi_pool(Value images, const Regions& regions);

}  // namespace kiln::ops
