// Operators on the regions that the first stage of a detector proposes.
#include <numbers>

#include "import/paddle/operators/boxes.h"
#include "ops/arithmetic.h"
#include "ops/lookups.h"
#include "ops/regions.h"

namespace kiln::paddle {
namespace {

using namespace ops;

/// The image of each of `boxes`, from the input at `position`, which has a count for each image.
Value images_of(Call& call, Value boxes, std::size_t position, const Dim& batch) {
  if (const Value counts = call.optional_input(position)) return repeated_positions(counts, boxes.dim(0));
  require(call.graph(), batch - 1, {"without a count of boxes for each image, the batch must be 1, not ", batch});
  return full(call.graph(), {DType::kInt64, {boxes.dim(0)}}, 0);
}

Regions scaled_regions(Call& call) {
  const Value boxes = checked_boxes(call.input(1), 2);
  return {images_of(call, boxes, 2, call.input(0).dim(0)),
          boxes * call.real("spatial_scale", 1),
          {call.integer("pooled_height"), call.integer("pooled_width")}};
}

Value align_in_regions(Call& call) {
  Regions regions = scaled_regions(call);
  const bool is_aligned = call.flag("aligned");
  if (is_aligned) regions.corners = regions.corners - 0.5;
  return roi_align(call.input(0), regions,
                   {.samples = call.integer("sampling_ratio", -1), .at_least_one_element = !is_aligned});
}

Value pool_in_regions(Call& call) {
  Regions regions = scaled_regions(call);
  regions.corners = round_half_away(regions.corners);
  return max_roi_pool(call.input(0), regions);
}

/// Gives the boxes of each level of a pyramid, their counts by image, and the place of each box among all the levels'.
Items distribute_to_levels(Call& call) {
  constexpr double kNudge = 1e-6;
  constexpr std::int64_t kMostLevels = 64;
  const Value boxes = checked_boxes(call.input(0), 2);
  const Dim batch = call.optional_input(1) ? call.input(1).dim(0) : 1;
  const Value images = images_of(call, boxes, 1, batch);
  const std::int64_t lowest = call.integer("min_level");
  const std::int64_t highest = call.integer("max_level");
  if (lowest < 0 || highest < lowest || highest > kMostLevels)
    fail("there are no levels from ", lowest, " to ", highest);
  const Value side = sqrt(area_within(sides_of(boxes, 0), call.flag("pixel_offset", true)));
  const Value octaves = log(side / call.real("refer_scale") + kNudge) / std::numbers::ln2;
  const Value levels = clamp(map(Function::kFloor, {octaves + call.real("refer_level")}), lowest, highest);

  Values parts;
  Values counts;
  Values order;
  for (std::int64_t level = lowest; level <= highest; ++level) {
    order.push_back(compact(equal(levels, scalar_like(levels, level))));
    parts.push_back(gather(boxes, {order.back()}));
    counts.push_back(count_by_image(gather(images, {order.back()}), batch));
  }
  const Value all = concat(order, 0);
  const Value places = scatter(images, iota(call.graph(), all.dim(0)), {all});
  return {several(parts)[0], several(counts)[0], expand_dims(cast(places, DType::kInt32), {1})};
}

}  // namespace

Operators region_operators() {
  return {{"distribute_fpn_proposals", distribute_to_levels},
          {"roi_align", align_in_regions},
          {"roi_pool", pool_in_regions}};
}

}  // namespace kiln::paddle
