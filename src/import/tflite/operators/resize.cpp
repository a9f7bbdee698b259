// A quantised image is resized as its codes.
#include "ops/resize.h"
#include "import/tflite/operators/operators.h"
#include "ops/image_resizing.h"

namespace kiln::tflite {
namespace {

using namespace ops;

/// Of a position between two signed codes.
constexpr int kPositionBits = 10;

PixelGrid grid_of(Call& call) { return {call.flag("align_corners"), call.flag("half_pixel_centers")}; }

Shape new_extents(Call& call) {
  expect_exact_rank(call.input(0), 4);
  Shape extents = call.evaluator().extents(call.input(1));
  if (extents.size() != 2) fail("expected a height and a width, not ", extents);
  require(call.graph(), min(min(extents[0], extents[1]) - 1, 0), {"cannot resize an image to ", extents});
  return extents;
}

/// Gains `kPositionBits` bits after the point.
Value interpolated_codes(Value x, std::int64_t axis, const Dim& extent, const PixelGrid& grid) {
  constexpr int kOne = 1 << kPositionBits;
  const Dim ends = grid.align_corners ? min(extent - 1, 1) : 0;
  const Dim spacing = floor_div((x.dim(axis) - ends) * kOne + floor_div(extent - ends, 2), extent - ends);
  const Dim first = grid.half_pixel_centers ? floor_div(spacing, 2) - kOne / 2 : 0;
  const Value positions = iota(x.graph(), extent) * dimension(x.graph(), spacing) + dimension(x.graph(), first);
  const Value within =
      minimum(maximum(positions, scalar_like(positions, 0)), dimension(x.graph(), (x.dim(axis) - 1) * kOne));
  const Value before = shift_right(within, kPositionBits);
  const Value low = take(x, before, axis);
  const Value high = take(x, shift_right(within + (kOne - 1), kPositionBits), axis);
  return low * kOne + (high - low) * along_axis(within - before * kOne, x, axis);
}

/// Unsigned codes are interpolated in float32. Ties are common, so the terms are added in LiteRT's order.
Value interpolated_bytes(Value x, const Shape& extents, const PixelGrid& grid) {
  Graph& graph = x.graph();
  const double half = grid.half_pixel_centers ? 0.5 : 0;
  Values places[2];
  Values shares[2];
  for (const int side : {0, 1}) {
    const Dim ends = grid.align_corners ? min(extents[side] - 1, 1) : 0;
    const Value length = real_extent(graph, x.dim(1 + side) - ends);
    const Value spacing = length / real_extent(graph, extents[side] - ends);
    const Value positions = (cast(iota(graph, extents[side]), DType::kFloat32) + half) * spacing - half;
    const Value before = relu(map(Function::kFloor, {positions}));
    const Value past = along_axis(positions - before, x, 1 + side);
    places[side] = {before, map(Function::kCeil, {positions})};
    shares[side] = {1.0 - past, past};
  }
  Value total;
  for (const int column : {0, 1}) {
    for (const int row : {0, 1}) {
      const Value corner = take_clamped(take_clamped(x, 1, places[0][row]), 2, places[1][column]);
      const Value term = cast(corner, DType::kFloat32) * shares[0][row] * shares[1][column];
      total = total ? total + term : term;
    }
  }
  return cast(total + 0.5, x.dtype());
}

Value resize_bilinear(Call& call) {
  call.ignore({"height", "width"});  // which the second input has replaced
  const Value x = call.input(0);
  const Shape extents = new_extents(call);
  const PixelGrid grid = grid_of(call);
  if (is_signed_integer(x.dtype())) {
    const Value widened = interpolated_codes(cast(x, DType::kInt64), 2, extents[1], grid);
    return rounding_shift(interpolated_codes(widened, 1, extents[0], grid), 2 * kPositionBits);
  }
  return is_float(x.dtype()) ? resize_image(x, extents, Interpolation::kLinear, grid)
                             : interpolated_bytes(x, extents, grid);
}

Value resize_nearest(Call& call) {
  return resize_image(call.input(0), new_extents(call), Interpolation::kNearest, grid_of(call));
}

}  // namespace

Operators resize_operators() {
  return {
      {"RESIZE_BILINEAR", resize_bilinear},
      {"RESIZE_NEAREST_NEIGHBOR", resize_nearest},
  };
}

}  // namespace kiln::tflite
