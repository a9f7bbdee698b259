// Operators that make grids of points, and read images at them.
#include "import/onnx/operators/operators.h"
#include "ops/grid_sampling.h"

namespace kiln::onnx {
namespace {

using namespace ops;

Value sample(Call& call) {
  using enum Interpolation;
  using enum GridSampling::Outside;
  const bool renamed = call.opset() >= 20;
  const GridSampling sampling{call.choice<Interpolation>("mode", {{renamed ? "linear" : "bilinear", kLinear},
                                                                  {"nearest", kNearest},
                                                                  {renamed ? "cubic" : "bicubic", kCubic}}),
                              call.choice<GridSampling::Outside>(
                                  "padding_mode", {{"zeros", kZeros}, {"border", kEdge}, {"reflection", kReflection}}),
                              call.flag("align_corners")};
  return grid_sample(call.input(0), call.input(1), sampling);
}

Value make_grid(Call& call) {
  const Value theta = call.input(0);
  const Shape size = call.evaluator().extents(call.input(1));
  if (size.size() < 3) fail("expected a size [batch, channels, spatial...], not ", size);
  const Value grid = affine_grid(widened(theta), Shape(size.begin() + 2, size.end()), call.flag("align_corners"));
  require(call.graph(), size[0] - theta.dim(0), {"the batches of the size ", size, " and ", theta.shape(), " differ"});
  return cast(grid, theta.dtype());
}

}  // namespace

Operators sampling_operators() { return {{"AffineGrid", make_grid}, {"GridSample", sample}}; }

}  // namespace kiln::onnx
