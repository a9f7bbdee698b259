// Operators that move the pixels or the channels of images.
#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/blocks.h"
#include "ops/grid_sampling.h"
#include "ops/rearranging.h"

namespace kiln::paddle {
namespace {

using namespace ops;

Value sample_at_grid(Call& call) {
  using Outside = GridSampling::Outside;
  const GridSampling sampling{
      call.choice<Interpolation>("mode", {{"bilinear", Interpolation::kLinear}, {"nearest", Interpolation::kNearest}}),
      call.choice<Outside>(
          "padding_mode",
          {{"zeros", Outside::kZeros}, {"border", Outside::kEdge}, {"reflection", Outside::kReflection}}),
      call.flag("align_corners", true)};
  return grid_sample(call.input(0), call.input(1), sampling);
}

Value transformed_grid(Call& call) {
  const Shape shape = call.evaluator().offsets(call.list(1, "output_shape"));
  if (shape.size() < 3) fail("expected the shape of a batch of images, not ", shape);
  return affine_grid(call.input(0), {shape.begin() + 2, shape.end()}, call.flag("align_corners", true));
}

Value shuffle_pixels(Call& call) {
  return in_data_format(
      call, depth_to_space(channels_first(call), call.integer("upscale_factor"), DepthOrder::kChannelFirst));
}

Value unshuffle_pixels(Call& call) {
  return in_data_format(
      call, space_to_depth(channels_first(call), call.integer("downscale_factor"), DepthOrder::kChannelFirst));
}

Value shuffle_groups(Call& call, std::int64_t groups) {
  return in_data_format(call, shuffle_channels(channels_first(call), groups));
}

/// Of the frames of each clip, some channels come from the frame before and as many from the one after.
Value shift_frames(Call& call) {
  const Value x = of_rank(channels_first(call), 4);
  const auto channels = static_cast<float>(x.dim(1).value());
  const auto share = static_cast<float>(call.real("shift_ratio", 0.25));
  if (!(share >= 0 && share <= 0.5)) fail("shift_ratio must be from 0 to 0.5");
  const auto first = static_cast<std::int64_t>(channels * share);
  const auto second = static_cast<std::int64_t>(channels * 2 * share);
  Values parts = split_along(split_axis(x, 0, call.integer("seg_num")), 2, {first, second - first, x.dim(1) - second});
  const auto delayed = [](Value y, int by) {
    return pad_or_crop(y, scalar_like(y, 0), {0, by, 0, 0, 0}, {0, -by, 0, 0, 0});
  };
  return in_data_format(call, reshape(concat({delayed(parts[0], 1), delayed(parts[1], -1), parts[2]}, 2), x.shape()));
}

}  // namespace

Operators image_operators() {
  return {
      {"affine_grid", transformed_grid},
      {"channel_shuffle", [](Call& call) { return shuffle_groups(call, call.integer("groups")); }},
      {"grid_sample", sample_at_grid},
      {"pixel_shuffle", shuffle_pixels},
      {"pixel_unshuffle", unshuffle_pixels},
      {"shuffle_channel", [](Call& call) { return shuffle_groups(call, call.integer("group")); }},
      {"temporal_shift", shift_frames},
  };
}

}  // namespace kiln::paddle
