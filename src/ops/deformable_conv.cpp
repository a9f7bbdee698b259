// The taps are sampled into a matrix with a row for each position, which one contraction then takes.
#include "ops/deformable_conv.h"

#include "ops/control.h"
#include "ops/map.h"
#include "ops/reductions.h"
#include "ops/taps.h"
#include "ops/views.h"
#include "support/error.h"

namespace kiln::ops {
namespace {

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

/// For each element of that shape in row-major order, its position along `axis`.
Value flat_coordinate(Graph& graph, const Shape& shape, std::int64_t axis) {
  return reshape(coordinate(graph, shape, axis), {product(shape)});
}

/// What each tap reads: [batch, position, tap, offset group, channel of that group].
Value sampled_taps(Value x, const Shape& sizes, const Shape& counts, const Deformation& deformation,
                   const Sliding& sliding) {
  Graph& graph = x.graph();
  const std::int64_t spatial = sizes.size();
  const Dim& batch = x.dim(0);
  const Dim groups = deformation.groups;
  // Gives [batch, position, tap, offset group, part].
  const auto for_each_tap = [&](Value given, const std::string& role, const Dim& parts) {
    const Shape shape = joined({batch, groups * product(sizes) * parts}, counts);
    given = require_shape(given, shape, {"the " + role + " must have the shape ", shape, ", not ", given.shape()});
    return transpose(reshape(given, {batch, groups, product(sizes), parts, product(counts)}), {0, 4, 2, 1, 3});
  };

  const Value offsets = for_each_tap(deformation.offsets, "offsets", spatial);
  std::vector<Taps> taps;
  for (std::int64_t axis = 0; axis < spatial; ++axis) {
    const Value start = flat_coordinate(graph, counts, axis) * sliding.strides[axis];
    const Value within = flat_coordinate(graph, sizes, axis) * sliding.dilations[axis];
    const Value place = expand_dims(start - dimension(graph, sliding.before[axis]), {1, 2}) + expand_dims(within, {1});
    taps.push_back(linear_taps(squeeze(slice_axis(offsets, -1, axis, 1), {-1}) + cast(place, offsets.dtype())));
  }
  const Shape extents(x.shape().begin() + 2, x.shape().end());
  const Value images = reshape(x, joined({batch * groups, floor_div(x.dim(1), groups)}, extents));
  const Value image = reshape(iota(graph, batch * groups), {batch, 1, 1, groups});
  const Value samples = interpolate(move_axis(images, 1, -1), image, taps);
  return deformation.mask ? samples * for_each_tap(deformation.mask, "mask", 1) : samples;
}

}  // namespace

Value deformable_conv(Value x, Value weights, const Deformation& deformation, const Sliding& sliding,
                      std::int64_t groups) {
  Graph& graph = x.graph();
  const Message mismatch{"cannot convolve ", x.shape(), " with ", weights.shape(),
                         cat(" in ", groups, " groups, with ", deformation.groups, " groups of offsets")};
  require(graph, x.rank() != weights.rank() || x.rank() < 3 || groups < 1 || deformation.groups < 1, mismatch);
  require(graph, x.dim(1) - weights.dim(1) * groups, mismatch);
  require(graph, mod(weights.dim(0), groups) + mod(x.dim(1), deformation.groups), mismatch);
  const Shape sizes(weights.shape().begin() + 2, weights.shape().end());
  const Shape counts = window_counts(graph, Shape(x.shape().begin() + 2, x.shape().end()), sizes, sliding);

  const Value samples = sampled_taps(x, sizes, counts, deformation, sliding);
  const Value rows = reshape(samples, {x.dim(0), product(counts), product(sizes), groups, weights.dim(1)});
  const Value kernel = reshape(weights, {groups, floor_div(weights.dim(0), groups), weights.dim(1), product(sizes)});
  const Value y = contract(rows, kernel, {"bptgc", "goct", "bpgo"});
  return move_axis(reshape(y, joined(joined({x.dim(0)}, counts), {weights.dim(0)})), -1, 1);
}

}  // namespace kiln::ops
