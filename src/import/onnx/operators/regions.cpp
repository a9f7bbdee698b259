// What detectors do with boxes.
#include "ops/regions.h"

#include "import/onnx/operators/operators.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value suppress(Call& call) {
  Value boxes = call.input(0);
  if (call.flag("center_point_box")) {
    boxes =
        require_shape(boxes, {boxes.dim(0), boxes.dim(1), 4}, {"expected boxes of four numbers, not ", boxes.shape()});
    const Value center = slice_axis(boxes, 2, 0, 2);
    const Value reach = slice_axis(boxes, 2, 2, 2) * 0.5;
    boxes = concat({center - reach, center + reach}, 2);
  }
  const auto limit = [&](std::size_t position, Value fallback) {
    const Value given = call.optional_input(position);
    return given && product(given.shape()) != 0 ? as_scalar(given) : fallback;
  };
  const Value zero = scalar_like(boxes, 0);
  return non_max_suppression(boxes, call.input(1), {limit(2, zero), limit(3, zero), limit(4, {})});
}

Value align_regions(Call& call) {
  const bool half_pixel = call.opset() >= 16 && call.choice<bool>("coordinate_transformation_mode",
                                                                  {{"half_pixel", true}, {"output_half_pixel", false}});
  const Value corners = widened(call.input(1)) * call.real("spatial_scale", 1) - (half_pixel ? 0.5 : 0);
  const Regions regions{call.input(2), corners, {call.integer("output_height", 1), call.integer("output_width", 1)}};
  const Alignment alignment{.samples = call.integer("sampling_ratio", 0),
                            .at_least_one_element = !half_pixel,
                            .maximum = call.choice<bool>("mode", {{"avg", false}, {"max", true}})};
  return cast(roi_align(widened(call.input(0)), regions, alignment), call.input(0).dtype());
}

Value pool_regions(Call& call) {
  Value rows = widened(call.input(1));
  rows = require_shape(rows, {rows.dim(0), 5}, {"expected an image and four corners in each row, not ", rows.shape()});
  const Value scaled = slice_axis(rows, 1, 1, 4) * call.real("spatial_scale", 1);
  const Value away = map(Function::kFloor, {abs(scaled) + 0.5});  // halves are rounded away from 0
  const Value corners = where(less(scaled, scalar_like(scaled, 0)), -away, away);
  const Value image = cast(squeeze(slice_axis(rows, 1, 0, 1), {1}), DType::kInt64);
  return max_roi_pool(call.input(0), {image, corners, call.integers("pooled_shape")});
}

}  // namespace

Operators region_operators() {
  return {{"MaxRoiPool", pool_regions}, {"NonMaxSuppression", suppress}, {"RoiAlign", align_regions}};
}

}  // namespace kiln::onnx
