// The image is cut into overlapping tiles. Each is transformed, multiplied by the transformed weights, which takes one
// matrix product for each element of a tile, and transformed back.
#include "passes/winograd.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ir/estimates.h"
#include "ops/joining.h"
#include "ops/map.h"
#include "ops/rearranging.h"
#include "ops/reductions.h"
#include "ops/separable.h"
#include "ops/views.h"
#include "passes/axes.h"
#include "passes/common_subexpressions.h"
#include "passes/dead_code.h"
#include "passes/queries.h"
#include "passes/rewriter.h"
#include "passes/simplify.h"
#include "passes/toom_cook.h"
#include "support/text.h"

namespace kiln::passes {
namespace {

using namespace ops;
using std::numbers::sqrt2;

constexpr std::int64_t kTaps = 3;
/// For each vector of a transformed tile, on the way in or out.
constexpr double kTransformCycles = 5;
/// Weights come from main memory, and only this share of the shorter of streaming and arithmetic is hidden.
constexpr double kWeightBytesPerCycle = 7;
constexpr double kOverlap = 0.75;
/// The estimates are rough, and the plain sum is the more exact.
constexpr double kLeastGain = 1.15;

/// Where the polynomials are evaluated, besides at infinity, for tiles of `size` outputs.
std::vector<double> points_for(std::int64_t size) {
  if (size == 2) return {0, 1, -1};
  if (size == 3) return {0, 1, -1, 2};
  return {0, sqrt2, -sqrt2, 1 / sqrt2, -1 / sqrt2};  // with half the error of the usual 0, ±1 and ±2
}

struct Convolution {
  Value image;    // [batch..., spatial..., channels], with its padding
  Value weights;  // [taps..., channels, outputs]
  std::int64_t spatial;
  Ints order;  // from [batch..., spatial..., outputs] to the contraction's result
  bool has_fixed_weights;

  std::int64_t first_spatial() const { return image.rank() - 1 - spatial; }
  Dim outputs_along(std::int64_t axis) const { return image.dim(axis) - (kTaps - 1); }
};

std::optional<Convolution> as_convolution(const Node& node, const Values& operands, Weights& weights) {
  const Value windows = operands[0];
  if (!windows->is(Primitive::kWindow) || !is_static(operands[1].shape())) return std::nullopt;
  if (windows.dtype() != DType::kFloat32 || node.types[0].dtype != DType::kFloat32) return std::nullopt;
  const Value image = windows->operands[0];
  const Ints axes = windows->attributes.integers("axes");
  const Einsum spec = Einsum::of(node);

  std::string spatial;
  std::string taps;
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const auto is = [&](const char* name, int value) { return windows->attributes.dims(name)[i] == value; };
    if (!is("sizes", kTaps) || !is("strides", 1) || !is("dilations", 1)) return std::nullopt;
    spatial += spec.left[axes[i]];
    taps += spec.left[image.rank() + i];
  }
  const auto without = [](std::string labels, const std::string& others) {
    std::erase_if(labels, [&](char label) { return others.find(label) != std::string::npos; });
    return labels;
  };
  const std::string channel = without(spec.reduced(), taps);
  const std::string output = without(spec.result, spec.left);
  const std::string batch = without(spec.left, spatial + taps + channel);
  if (axes.size() > 2 || channel.size() != 1 || output.size() != 1 ||
      !std::ranges::is_permutation(spec.left, batch + spatial + channel + taps) ||
      !std::ranges::is_permutation(spec.right, taps + channel + output) ||
      !std::ranges::is_permutation(spec.result, batch + spatial + output)) {
    return std::nullopt;
  }
  return Convolution{transpose(image, permutation_between(spec.left, batch + spatial + channel)),
                     transpose(operands[1], permutation_between(spec.right, taps + channel + output)), std::ssize(axes),
                     permutation_between(batch + spatial + output, spec.result), weights.contains(operands[1])};
}

/// With tiles of `size` outputs along each axis, where a size of one is the plain sum.
double cycles_for(const Convolution& convolution, std::int64_t size, const Target& target) {
  double tiles = 1;
  for (std::int64_t axis = 0; axis < convolution.image.rank() - 1; ++axis) {
    tiles *= axis < convolution.first_spatial() ? least(convolution.image.dim(axis))
                                                : std::ceil(typical(convolution.outputs_along(axis)) / size);
  }
  const double lanes = target.vector_bytes / 4.0;
  const double products = std::pow(size + kTaps - 1, convolution.spatial);
  const double channels = typical(convolution.weights.dim(-2));
  const double vectors = std::ceil(typical(convolution.weights.dim(-1)) / lanes);
  const double arithmetic = products * tiles * channels * vectors / 2;
  const double streaming = products * channels * vectors * target.vector_bytes / kWeightBytesPerCycle;
  const double transforms = products * tiles * (std::ceil(channels / lanes) + vectors) * kTransformCycles;
  // Weights that change are transformed or packed in each run, and written out as well as read.
  const double preparing = convolution.has_fixed_weights ? 0 : streaming;
  const double sum = arithmetic + streaming - kOverlap * std::min(arithmetic, streaming) + preparing;
  return size == 1 ? sum / kLeastGain : sum + transforms;
}

/// As [channels, products..., outputs].
Value transformed_weights(const Convolution& convolution, const Tensor& matrix, const Target& target) {
  const Value taps = move_axis(convolution.weights, -2, 0);
  if (convolution.has_fixed_weights)
    return cast(transform_separably(cast(taps, DType::kFloat64), matrix, convolution.spatial), taps.dtype());
  // A strip at a time, which is the order in which they are packed.
  const std::int64_t lanes = target.vector_bytes / size_of(taps.dtype());
  const Value strips = split_axis(taps, -1, taps.dim(-1).value() % lanes == 0 ? lanes : taps.dim(-1));
  const Value result = move_axis(transform_separably(move_axis(strips, -2, 0), matrix, convolution.spatial), 0, -2);
  return merge_axes(result, result.rank() - 2, result.rank() - 1);
}

Value by_tiles(const Convolution& convolution, std::span<const double> points, const Target& target) {
  const ToomCook matrices = toom_cook(points, kTaps);
  const std::int64_t patch = std::ssize(points) + 1;
  const std::int64_t size = patch - kTaps + 1;
  const std::int64_t spatial = convolution.spatial;
  const std::int64_t first = convolution.first_spatial();
  const Ints axes = axes_between(first, first + spatial);

  Value x = convolution.image;
  Shape shape = x.shape();
  shape.back() = convolution.weights.dim(-1);
  Shape covered = shape;
  Shape after(x.rank());
  Ints interleaved = all_axes(first);
  for (const std::int64_t axis : axes) {
    shape[axis] = convolution.outputs_along(axis);
    covered[axis] = ceil_div(shape[axis], size) * size;
    after[axis] = covered[axis] - shape[axis];
    interleaved.insert(interleaved.end(), {axis, axis + spatial});
  }
  interleaved.push_back(first + 2 * spatial);
  x = window(pad(x, scalar_like(x, 0), Shape(x.rank()), after), axes, Shape(spatial, patch), Ints(spatial, size),
             Ints(spatial, 1));
  x = transform_separably(move_axis(x, first + spatial, -1), matrices.input, spatial);

  const Value weights = transformed_weights(convolution, matrices.filter, target);
  const std::string tile = letters(0, first + spatial);
  const std::string product = letters(first + spatial, spatial);
  const std::string channel = letters(x.rank(), 1);
  const std::string output = letters(x.rank() + 1, 1);
  x = contract(x, weights, {tile + product + channel, channel + product + output, tile + product + output});

  x = reshape(transpose(transform_separably(x, matrices.output, spatial), interleaved), covered);
  return transpose(slice(x, Shape(x.rank()), Ints(x.rank(), 1), shape), convolution.order);
}

Value fastest_form(const Node& node, const Convolution& convolution, const Target& target) {
  Ints sizes{1, 2, 3, 4};
  std::ranges::sort(sizes, {},
                    [&](std::int64_t size) { return std::pair(cycles_for(convolution, size, target), size); });
  Decision decision{cat("convolution of ", known_sizes(convolution.image.shape()), " with ",
                        known_sizes(convolution.weights.shape())),
                    {},
                    node.origins};
  for (const std::int64_t size : sizes) decision.options.push_back(size == 1 ? "direct" : cat("F(", size, ",3)"));
  const std::int64_t size = sizes[target.advisor ? target.advisor(decision) : 0];
  if (size == 1) return {};
  return by_tiles(convolution, points_for(size), target);
}

}  // namespace

Graph use_winograd(const Graph& graph, const Target& target) {
  Weights weights;
  bool changed = false;
  const auto pass = [&](const Graph& region) { return use_winograd(region, target); };
  Graph result = rewrite(graph, pass, [&](Rewriter& rewriter, const Node& node) {
    if (!node.is(Primitive::kContract)) return rewriter.copy(node).results();
    const std::optional<Convolution> convolution = as_convolution(node, rewriter.operands(node), weights);
    const Value faster = convolution ? fastest_form(node, *convolution, target) : Value();
    changed |= static_cast<bool>(faster);
    return faster ? Values{faster} : rewriter.copy(node).results();
  });
  // The two pads merge, and convolutions of one image share its transform.
  return changed ? merge_common_subexpressions(simplify(result)) : pruned(std::move(result));
}

}  // namespace kiln::passes
