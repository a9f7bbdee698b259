// Resizing images.
#include <algorithm>

#include "import/paddle/operators/operators.h"
#include "import/slicing.h"
#include "ops/arithmetic.h"
#include "ops/resize.h"

namespace kiln::paddle {
namespace {

using namespace ops;

using Mapping = Resizing::Mapping;

/// What becomes of one axis. If there is no scale, it is the ratio of the extents.
struct Growth {
  Dim extent;
  Value scale;
};

/// A scalar, as a constant if its value is known.
Value settled(Call& call, Value x) {
  const auto known = call.evaluator().known_reals(x);
  return known ? scalar_like(x, known->front()) : x;
}

/// One for each spatial axis, or none.
Values given_scales(Call& call, std::int64_t count) {
  Value scales = call.optional_input(3);
  DType dtype = DType::kFloat32;
  const Datum& listed = call.attribute("scale");
  const Datum& first = listed.is(Datum::Kind::kList) && !listed.list().empty() ? listed.at(0) : listed;
  if (!scales && !first.is_null() && !first.is(Datum::Kind::kList) && first.real() > 0) {
    // Paddle 3.3 keeps a scale in float64, which decides the extent and the positions that fall on an edge.
    const auto is_wide = [](double scale) { return scale != static_cast<float>(scale); };
    if (listed.is(Datum::Kind::kList) && std::ranges::any_of(call.reals("scale"), is_wide)) dtype = DType::kFloat64;
    scales = call.constant("scale", dtype);
  }
  if (!scales) return {};
  scales = broadcast_to(cast(flattened(scales), dtype), {count});
  Values each;
  for (std::int64_t i = 0; i < count; ++i) each.push_back(settled(call, select_along(scales, 0, i)));
  return each;
}

/// A list of sizes comes before all else, and a tensor of them before a scale, and that before the attributes.
std::vector<Growth> growths_of(Call& call, Value x) {
  const std::int64_t count = x.rank() - 2;
  const Ints fixed{call.integer("out_d", 0), call.integer("out_h", 0), call.integer("out_w", 0)};
  const Values scales = given_scales(call, count);
  const bool has_list = static_cast<bool>(call.optional_item(2));
  call.ignore_input(1);
  const Shape sizes = call.evaluator().extents(call.list(has_list ? 2 : 1, "out_size"));
  if (count < 1 || count > std::ssize(fixed) || (!sizes.empty() && sizes.size() != count)) {
    fail("cannot resize ", x.shape(), " to ", sizes);
  }
  // The first version of each operator has one scale for all axes, which decides only the extents.
  const bool maps_by_scale = !has_list && !scales.empty() && !call.attribute("scale").is(Datum::Kind::kReal);
  std::vector<Growth> growths;
  for (std::int64_t i = 0; i < count; ++i) {
    Growth growth{sizes.empty() ? fixed[fixed.size() - count + i] : sizes[i], maps_by_scale ? scales[i] : Value()};
    if (sizes.empty() && !scales.empty()) {
      const Value extent = cast(real_extent(call.graph(), x.dim(i + 2)), scales[i].dtype());
      growth.extent = call.evaluator().extents(cast(extent * scales[i], DType::kInt64))[0];
    }
    require(call.graph(), is_less(growth.extent, 1) * is_less(0, x.dim(i + 2)),
            {"cannot resize ", x.shape(), " to ", growth.extent});
    growths.push_back(growth);
  }
  return growths;
}

Stretch stretch_of(Call& call, Value x, std::int64_t axis, const Growth& growth) {
  if (growth.scale) return {axis, growth.extent, settled(call, cast(growth.scale, DType::kFloat32))};
  const Dim factor = exact_div(growth.extent, x.dim(axis)).value_or(0);
  const Value to = real_extent(call.graph(), factor == 0 ? growth.extent : factor);
  return {axis, growth.extent, settled(call, factor == 0 ? to / real_extent(call.graph(), x.dim(axis)) : to)};
}

/// Positions are a float32 step times a count, as in Paddle, so that those at the edge of an element fall the same way.
Value nearest_along(Value x, std::int64_t axis, const Growth& growth, bool aligns_corners) {
  Graph& graph = x.graph();
  const Value count = cast(iota(graph, growth.extent), DType::kFloat32);
  if (aligns_corners) {
    const Value step = real_extent(graph, x.dim(axis) - 1) / real_extent(graph, max(growth.extent - 1, 1));
    return take_clamped(x, axis, round_half_away(count * step));
  }
  const Value step = growth.scale ? cast(1.0 / growth.scale, DType::kFloat32)
                                  : real_extent(graph, x.dim(axis)) / real_extent(graph, growth.extent);
  return take_clamped(x, axis, map(Function::kFloor, {count * step}));
}

Mapping mapping_of(Call& call, Interpolation interpolation) {
  const bool starts_at_corner = call.integer("align_mode", 1) == 1 && interpolation == Interpolation::kLinear;
  if (call.flag("align_corners", true)) return Mapping::kAlignCorners;
  if (starts_at_corner || interpolation == Interpolation::kNearest) return Mapping::kAsymmetric;
  return Mapping::kPytorchHalfPixel;
}

template <Interpolation kInterpolation>
Value interpolate_image(Call& call) {
  call.ignore("interp_method");  // the operator's name says it too
  Value x = channels_first(call);
  const Mapping mapping = mapping_of(call, kInterpolation);
  std::vector<Stretch> stretches;
  std::int64_t axis = 2;
  for (const Growth& growth : growths_of(call, x)) {
    const Stretch stretch = stretch_of(call, x, axis++, growth);
    const bool repeats = mapping == Mapping::kAsymmetric && exact_div(growth.extent, x.dim(stretch.axis));
    if (kInterpolation == Interpolation::kNearest && !repeats) {
      x = nearest_along(x, stretch.axis, growth, mapping == Mapping::kAlignCorners);
    } else {
      stretches.push_back(stretch);
    }
  }
  return in_data_format(call, resize(x, stretches, {.filter = {kInterpolation}, .mapping = mapping}));
}

}  // namespace

Operators interpolation_operators() {
  return {
      {"bicubic_interp", interpolate_image<Interpolation::kCubic>},
      {"bilinear_interp", interpolate_image<Interpolation::kLinear>},
      {"linear_interp", interpolate_image<Interpolation::kLinear>},
      {"nearest_interp", interpolate_image<Interpolation::kNearest>},
      {"trilinear_interp", interpolate_image<Interpolation::kLinear>},
  };
}

}  // namespace kiln::paddle
