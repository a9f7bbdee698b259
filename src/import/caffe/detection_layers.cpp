// The layers that the forks for SSD and Faster R-CNN added.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "import/caffe/layers.h"
#include "ops/box_selection.h"
#include "ops/boxes.h"
#include "ops/operands.h"

namespace kiln::caffe {
namespace {

using namespace network;
using namespace ops;

/// The width and the height of each box of a cell, in pixels.
Value prior_sides(Call& call) {
  std::vector<double> ratios{1};
  for (const double ratio : call.all_reals("aspect_ratio")) {
    if (std::ranges::any_of(ratios, [&](double known) { return std::abs(known - ratio) < 1e-6; })) continue;
    ratios.push_back(ratio);
    if (call.flag("flip", true)) ratios.push_back(1 / ratio);
  }
  call.ignore("flip");
  const std::vector<double> least = call.all_reals("min_size");
  const std::vector<double> most = call.all_reals("max_size");
  expect_positive("min_size", least);
  if (!most.empty() && most.size() != least.size()) fail("it needs a max_size for each min_size, or none");
  std::vector<double> sides;
  for (std::size_t i = 0; i < least.size(); ++i) {
    const double size = std::trunc(least[i]);  // the fork keeps both sizes in integers
    for (const double ratio : ratios) {
      sides.insert(sides.end(), {size * std::sqrt(ratio), size / std::sqrt(ratio)});
      if (ratio == 1 && !most.empty()) sides.insert(sides.end(), 2, std::sqrt(size * std::trunc(most[i])));
    }
  }
  return split_axis(vector_of(call.graph(), sides), 0, 2);
}

/// An attribute that may also be given as `PREFIX_w` and `PREFIX_h`, in that order.
Value across_and_down(Call& call, std::string_view name, std::string_view prefix, Value fallback) {
  const double both = call.real(name, 0);
  const std::vector pair{call.real(cat(prefix, "_w"), both), call.real(cat(prefix, "_h"), both)};
  return pair[0] > 0 && pair[1] > 0 ? vector_of(call.graph(), pair) : fallback;
}

/// Gives [1, 2, box * 4]: the corners, and then their variances.
Value prior_box(Call& call) {
  const Value features = of_rank(call.input(0), 4);
  const Value image =
      across_and_down(call, "img_size", "img", width_and_height(of_rank(call.input(1), 4), DType::kFloat32));
  const Value step = across_and_down(call, "step", "step", image / width_and_height(features, DType::kFloat32));
  const Value centers = expand_dims((cells_of(features, DType::kFloat32) + call.real("offset", 0.5)) * step, {2});
  const Value reach = prior_sides(call) / 2;
  Value boxes = concat({(centers - reach) / image, (centers + reach) / image}, 3);
  if (call.flag("clip")) boxes = clamp(boxes, 0, 1);
  const Value variances = vector_of(call.graph(), call.has("variance") ? call.all_reals("variance") : std::vector{0.1});
  return expand_dims(stack({flattened(boxes), flattened(broadcast_to(variances, boxes.shape()))}, 0), {0});
}

/// `deltas` are [batch, class or 1, box, 4].
Value decoded(Call& call, Value deltas, Value priors) {
  enum Code { kCorner, kCenterSize, kCornerSize };
  const Value boxes = select_along(priors, 0, 0);
  if (!call.flag("variance_encoded_in_target")) deltas = deltas * select_along(priors, 0, 1);
  switch (call.choice<Code>("code_type",
                            {{"CORNER", kCorner}, {"CENTER_SIZE", kCenterSize}, {"CORNER_SIZE", kCornerSize}})) {
    case kCorner: return boxes + deltas;
    case kCenterSize: return decode_boxes(boxes, deltas, 0);
    default: return boxes + deltas * tile_trailing(sides_of(boxes, 0), {2});
  }
}

/// Gives [1, 1, detection, 7]: image, class, score and corners. If there are none, each image gets a row of -1.
Value detection_output(Call& call) {
  Graph& graph = call.graph();
  const Dim batch = call.input(0).dim(0);
  const Value priors = split_axis(select_along(of_rank(call.input(2), 3), 0, 0), 1, 4);
  const std::int64_t classes = call.integer("num_classes");
  const Shape each{batch, priors.dim(1), call.flag("share_location", true) ? 1 : classes, 4};
  Value boxes = decoded(call, swap_axes(reshape(call.input(0), each), 1, 2), priors);
  if (call.flag("clip")) boxes = clamp(boxes, 0, 1);
  const Value scores = swap_axes(reshape(call.input(1), {batch, priors.dim(1), classes}), 1, 2);
  const Value labels = coordinate(graph, scores.shape(), 1);
  const Value is_background = equal(labels, scalar_like(labels, call.integer("background_label_id", 0)));
  call.ignore({"save_output_param", "visualize", "visualize_threshold", "save_file"});

  const Datum& nms = call.attribute("nms_param");
  const auto setting = [&](const char* name, double fallback) {
    return nms[name].is_null() ? fallback : nms[name].real();
  };
  const Selection selection{nms["top_k"].is_null() ? -1 : nms["top_k"].integer(),
                            call.integer("keep_top_k", -1),
                            call.real("confidence_threshold", -FLT_MAX),
                            setting("nms_threshold", 0.3),
                            setting("eta", 1),
                            0};
  const Value found = select_detections(boxes, where(is_background, scalar_like(scores, -INFINITY), scores), selection);
  const Values at = unstack_along(found, 1, 3);
  const Value own_boxes = gather(boxes, {at[0], each[2] == 1 ? scalar_like(at[1], 0) : at[1], at[2]});
  const Value rows =
      concat({cast(slice_axis(found, 1, 0, 2), scores.dtype()), expand_dims(gather(scores, at), {1}), own_boxes}, 1);
  const Value images = cast(iota(graph, batch * (1 - min(found.dim(0), 1))), scores.dtype());
  return expand_dims(concat({rows, pad(expand_dims(images, {1}), scalar_like(images, -1), {0, 0}, {0, 6})}, 0), {0, 1});
}

Value roi_pooling(Call& call) {
  Regions regions = numbered_regions(as_matrix(call.input(1), 1), call.real("spatial_scale", 1),
                                     {call.integer("pooled_h"), call.integer("pooled_w")});
  regions.corners = round_half_away(regions.corners);
  return max_roi_pool(call.input(0), regions);
}

/// Those of the first cell, [anchor, 4].
Value first_anchors(Call& call) {
  const double base = call.real("base_size", 16);
  const std::vector scales = call.has("scale") ? call.all_reals("scale") : std::vector<double>{8, 16, 32};
  std::vector<double> corners;
  for (const double ratio : call.has("ratio") ? call.all_reals("ratio") : std::vector<double>{0.5, 1, 2}) {
    const double width = std::round(std::sqrt(base * base / ratio));
    const double height = std::round(width * ratio);
    for (const double scale : scales)
      corners.insert(corners.end(), {(base - width * scale) / 2, (base - height * scale) / 2,
                                     (base + width * scale) / 2 - 1, (base + height * scale) / 2 - 1});
  }
  return split_axis(vector_of(call.graph(), corners), 0, 4);
}

/// As the Python layer of py-faster-rcnn has it, for one image: [region, 5] and the scores. Unlike MXNet's, it leaves
/// its boxes a pixel larger, drops the small ones, and gives only as many as it finds.
Values proposals(Call& call) {
  const Value first = first_anchors(call);
  const Value given = of_rank(call.input(0), 4);
  const Value scores =
      require_shape(given, {1, 2 * first.dim(0), given.dim(2), given.dim(3)},
                    {"expected two scores for each of ", first.dim(0), " anchors of one image, not ", given.shape()});
  const Value cells = expand_dims(cells_of(scores, DType::kFloat32), {2}) * call.real("feat_stride", 16);
  const Value anchors = tile_trailing(cells, {2}) + first;
  const Value deltas = split_axis(move_axis(squeeze(call.input(1), {0}), 0, -1), -1, 4);
  const Value image = reshape(call.input(2), {3});  // height, width and scale
  const Value moved = decode_boxes(anchors, deltas, 1) + vector_of(call.graph(), {0, 0, 1, 1});
  const Value limits = tile_trailing(slice_axis(image, 0, 1, 2, -1) - 1, {2});
  const Value boxes = merge_axes(clamp(minimum(moved, limits), 0, INFINITY), 0, 2);

  const Value is_small =
      reduce(Function::kOr, less(sides_of(boxes, 1), field_of(image, 2) * call.real("min_size", 16)), {1});
  const Value own = flattened(move_axis(slice_axis(scores, 1, first.dim(0), first.dim(0)), 1, -1));
  const Selection selection{call.integer("pre_nms_topn", 6000),
                            call.integer("post_nms_topn", 300),
                            -FLT_MAX,
                            call.real("nms_thresh", 0.7),
                            1,
                            1};
  const Value ranked = where(is_small, scalar_like(own, -INFINITY), own);
  const Value kept = field_of(select_detections(expand_dims(boxes, {0, 1}), expand_dims(ranked, {0, 1}), selection), 2);
  return {pad(gather(boxes, {kept}), scalar_like(boxes, 0), {0, 1}, {0, 0}), expand_dims(gather(own, {kept}), {1})};
}

}  // namespace

Rows detection_layers() {
  return {{"priorbox", prior_box},
          {"detectionoutput", detection_output},
          {"roipooling", roi_pooling},
          {"proposal", proposals}};
}

}  // namespace kiln::caffe
