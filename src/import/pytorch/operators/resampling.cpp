// Interpolation, and sampling images at given places.
#include <cmath>
#include "import/pytorch/operators/operators.h"
#include "ops/arithmetic.h"
#include "ops/grid_sampling.h"
#include "ops/regions.h"
#include "ops/resize.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Interpolation;

/// An axis times a factor, rounded down as Python would.
Dim scaled_extent(Call& call, const Dim& extent, double factor) {
  // With so few bits after the point the product is exact, and so is a dimension too.
  constexpr std::int64_t kDenominator = 1024;
  if (!(factor > 0 && factor < INT32_MAX)) fail("cannot scale by ", float_to_string(factor));
  const double numerator = factor * kDenominator;
  if (numerator == std::floor(numerator)) return floor_div(extent * static_cast<std::int64_t>(numerator), kDenominator);
  const Value exact = cast(dimension(call.graph(), extent), DType::kFloat64) * factor;
  return call.evaluator().extents(cast(exact, DType::kInt64))[0];
}

struct Axis {
  Stretch stretch;
  /// The inverse of its scale, rounded as PyTorch has it.
  Value step;
};

std::vector<Axis> stretched_axes(Call& call, Value x) {
  expect_rank(x, 3);
  std::vector<double> factors = call.reals("scale_factors");
  for (const char* name : {"scales", "scales_d", "scales_h", "scales_w"}) {
    if (call.has(name)) factors.push_back(call.real(name));
  }
  Shape extents = call.has("output_size") ? call.sizes("output_size") : Shape();
  for (std::size_t i = extents.size(); i < factors.size(); ++i)
    extents.push_back(scaled_extent(call, x.dim(i + 2), factors[i]));
  if (extents.size() + 2 != x.rank() || (!factors.empty() && factors.size() != extents.size())) {
    fail("it needs a size or a scale for each spatial axis of ", x.shape());
  }
  std::vector<Axis> axes;
  for (const Dim& extent : extents) {
    const std::int64_t axis = std::ssize(axes) + 2;
    const std::optional<Dim> whole = x.dim(axis) == 0 ? std::nullopt : exact_div(extent, x.dim(axis));
    std::optional<double> factor = factors.empty() ? std::nullopt : std::optional(factors[axes.size()]);
    if (whole && whole->is_constant() && (!factor || whole == 1)) factor = whole->value();
    const Value from = real_extent(call.graph(), x.dim(axis));
    const Value to = real_extent(call.graph(), extent);
    axes.push_back({{axis, extent, factor ? scalar_like(to, *factor) : to / from},
                    factor ? scalar_like(to, 1 / *factor) : from / to});
  }
  return axes;
}

/// The exact one samples the middle of each element, and the other its start.
template <bool kExact>
Value nearest(Call& call) {
  Value x = call.self();
  std::vector<Stretch> repeats;
  for (const auto& [stretch, step] : stretched_axes(call, x)) {
    if (const auto scale = uniform_value(stretch.scale); scale && *scale == std::floor(*scale)) {
      repeats.push_back(stretch);
      continue;
    }
    const Value places = cast(iota(call.graph(), stretch.extent), DType::kFloat32);
    x = take_clamped(x, stretch.axis, map(Function::kFloor, {(kExact ? places + 0.5 : places) * step}));
  }
  return resize(x, repeats, {.filter = {kNearest}});
}

template <Interpolation kKind, bool kAntialias = false>
Value smooth(Call& call) {
  const bool aligns = call.flag("align_corners");
  if (aligns && kAntialias) unsupported("antialias together with align_corners is not supported");
  std::vector<Stretch> stretches;
  for (const Axis& axis : stretched_axes(call, call.self())) stretches.push_back(axis.stretch);
  // With antialiasing PyTorch follows Pillow, whose cubic is another.
  const Resizing resizing{.filter = kAntialias ? Filter{kKind, -0.5, true} : Filter{kKind},
                          .mapping = aligns ? Resizing::Mapping::kAlignCorners : Resizing::Mapping::kHalfPixel,
                          .antialias = kAntialias};
  if (is_float(call.self().dtype())) return resize(call.self(), stretches, resizing);
  // Like Pillow, it also rounds and clamps bytes after each axis, from the last.
  Value x = call.self();
  for (auto stretch = stretches.rbegin(); stretch != stretches.rend(); ++stretch) {
    const Value exact = resize(cast(x, DType::kFloat32), {*stretch}, resizing);
    x = cast(clamp(round_half_away(exact), 0, UINT8_MAX), x.dtype());
  }
  return x;
}

template <typename T>
T numbered(Call& call, std::string_view name, std::initializer_list<T> choices) {
  const std::int64_t number = call.integer(name);
  if (number < 0 || number >= std::ssize(choices)) unsupported(name, " = ", number, " is not supported");
  return choices.begin()[number];
}

Value sampled(Call& call) {
  using enum GridSampling::Outside;
  return grid_sample(call.operand(), call.operand("grid"),
                     {numbered(call, "interpolation_mode", {kLinear, kNearest, kCubic}),
                      numbered(call, "padding_mode", {kZeros, kEdge, kReflection}), call.flag("align_corners")});
}

Value affine_positions(Call& call) {
  const Shape shape = call.sizes("size");
  if (shape.size() < 3) fail(shape, " is not the shape of images");
  return affine_grid(call.operand("theta"), {shape.begin() + 2, shape.end()}, call.flag("align_corners"));
}

/// Each row of `rois` is the number of an image and four corners.
Regions regions_of(Call& call) {
  const Value boxes = call.operand("rois");
  return {cast(squeeze(slice_axis(boxes, 1, 0, 1), {1}), DType::kInt64),
          slice_axis(boxes, 1, 1, 4) * call.real("spatial_scale"),
          {call.integer("pooled_height"), call.integer("pooled_width")}};
}

Value sampled_regions(Call& call, bool is_aligned) {
  Regions regions = regions_of(call);
  if (is_aligned) regions.corners = regions.corners - 0.5;
  return roi_align(call.operand(), regions, {std::max<std::int64_t>(call.integer("sampling_ratio"), 0), !is_aligned});
}

/// Each bin reads channels of its own.
Value position_sensitive_regions(Call& call) {
  const Value all = sampled_regions(call, true);
  const Shape shape{all.dim(0), floor_div(all.dim(1), all.dim(2) * all.dim(3)), all.dim(2), all.dim(3)};
  const Value by_bin = reshape(all, {shape[0], shape[1], shape[2] * shape[3], shape[2] * shape[3]});
  return reshape(diagonal_of(by_bin, 0, 2, 3), shape);
}

Value pooled_regions(Call& call) {
  Regions regions = regions_of(call);
  regions.corners = round_half_away(regions.corners);
  return max_roi_pool(call.operand(), regions);
}

}  // namespace

Operators resampling_operators() {
  return {
      {"_upsample_bicubic2d_aa", smooth<kCubic, true>},
      {"_upsample_bilinear2d_aa", smooth<kLinear, true>},
      {"_upsample_nearest_exact1d", nearest<true>},
      {"_upsample_nearest_exact2d", nearest<true>},
      {"_upsample_nearest_exact3d", nearest<true>},
      {"affine_grid_generator", affine_positions},
      {"grid_sampler", sampled},
      {"grid_sampler_2d", sampled},
      {"grid_sampler_3d", sampled},
      {"torchvision.ps_roi_align", position_sensitive_regions},
      {"torchvision.roi_align", [](Call& call) { return sampled_regions(call, call.flag("aligned")); }},
      {"torchvision.roi_pool", pooled_regions},
      {"upsample_bicubic2d", smooth<kCubic>},
      {"upsample_bilinear2d", smooth<kLinear>},
      {"upsample_linear1d", smooth<kLinear>},
      {"upsample_nearest1d", nearest<false>},
      {"upsample_nearest2d", nearest<false>},
      {"upsample_nearest3d", nearest<false>},
      {"upsample_trilinear3d", smooth<kLinear>},
  };
}

}  // namespace kiln::pytorch
