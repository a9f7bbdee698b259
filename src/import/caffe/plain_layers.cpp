// The layers that have no blobs.
#include <algorithm>
#include <cfloat>
#include <cmath>

#include "import/caffe/layers.h"
#include "ops/operands.h"
#include "ops/ordering.h"
#include "ops/statistics.h"
#include "ops/upsampling.h"

namespace kiln::caffe {
namespace {

using namespace network;
using namespace ops;
using enum Function;

/// The count of windows is rounded up. One that would start beyond the image is dropped only if there is padding.
Value pooling(Call& call) {
  const Value x = of_rank(call.input(0), 4);
  const bool is_max = call.choice<bool>("pool", {{"MAX", true}, {"AVE", false}});
  const Ints padding = spatial(call, "pad", "pad", 0);
  const Sliding sliding = padded(spatial(call, "stride", "stride", 1), {1, 1}, padding);
  const bool rounds_up = call.flag("ceil_mode", call.choice<bool>("round_mode", {{"CEIL", true}, {"FLOOR", false}}));
  if (call.flag("global_pooling")) return is_max ? reduce(kMax, x, {2, 3}, kKeepDims) : mean(x, {2, 3}, kKeepDims);
  const Pooling windows{to_shape(spatial(call, "kernel_size", "kernel")), sliding, rounds_up};
  const Value y = is_max ? max_pool(x, windows) : average_pool(x, windows, true);
  return rounds_up && padding == Ints{0, 0} ? with_late_windows(y, x, windows, is_max ? -FLT_MAX : 0) : y;
}

Value lrn(Call& call) {
  const Value x = call.input(0);
  const std::int64_t size = call.integer("local_size", 5);
  const double alpha = call.real("alpha", 1);
  const double beta = call.real("beta", 0.75);
  const double bias = call.real("k", 1);
  if (call.choice<bool>("norm_region", {{"ACROSS_CHANNELS", true}, {"WITHIN_CHANNEL", false}}))
    return local_response_norm(x, 1, size, alpha, beta, bias);
  const Value squares = average_pool(x * x, {{size, size}, padded({1, 1}, {1, 1}, {size / 2, size / 2})}, true);
  return x * power(affine(squares, alpha, 1), scalar_like(x, -beta));  // here Caffe has no use for k
}

Value mvn(Call& call) {
  const Value x = call.input(0);
  const Ints axes = axes_between(call.flag("across_channels") ? 1 : 2, x.rank());
  const Value centered = x - mean(x, axes, kKeepDims);
  const double epsilon = call.real("eps", 1e-9);
  return call.flag("normalize_variance", true) ? centered / (sqrt(variance(x, axes)) + epsilon) : centered;
}

Value shifted(Call& call) { return affine(call.input(0), call.real("scale", 1), call.real("shift", 0)); }

double log_of_base(Call& call) { return call.real("base", -1) == -1 ? 1 : std::log(call.real("base")); }

Value raise(Call& call) {
  const Value x = shifted(call);
  return call.real("power", 1) == 1 ? x : power(x, scalar_like(x, call.real("power")));
}

Value rectify(Call& call) {
  return call.real("negative_slope", 0) == 0 ? relu(call.input(0))
                                             : leaky_relu(call.input(0), call.real("negative_slope"));
}

Value threshold(Call& call) {
  const Value x = call.input(0);
  return cast(less(scalar_like(x, call.real("threshold", 0)), x), x.dtype());
}

Value dropout(Call& call) {
  const double rate = call.real("dropout_ratio", 0.5);
  return affine(call.input(0), call.flag("scale_train", true) ? 1 : 1 - rate, 0);
}

Value eltwise(Call& call) {
  Values operands = call.inputs();
  const auto combiner = call.choice<Function>("operation", {{"SUM", kAdd}, {"PROD", kMul}, {"MAX", kMax}});
  const std::vector<double> factors = call.all_reals("coeff");
  if (!factors.empty() && factors.size() != operands.size()) fail("it needs a coeff for each input");
  for (std::size_t i = 0; i < operands.size(); ++i) {
    operands[i] = require_shape(operands[i], operands[0].shape(),
                                {"its inputs ", operands[0].shape(), " and ", operands[i].shape(), " differ"});
    if (!factors.empty() && combiner == kAdd) operands[i] = affine(operands[i], factors[i], 0);
  }
  call.ignore("stable_prod_grad");
  return fold(combiner, operands);
}

Value axpy(Call& call) { return aligned_at(call.input(0), call.input(1), 0) * call.input(1) + call.input(2); }

Value reduction(Call& call) {
  enum Kind { kSum, kMagnitudes, kSquares, kMean };
  const Kind kind =
      call.choice<Kind>("operation", {{"SUM", kSum}, {"ASUM", kMagnitudes}, {"SUMSQ", kSquares}, {"MEAN", kMean}});
  const Value x = call.input(0);
  const Ints axes = axes_between(call.axis("axis", x, 0), x.rank());
  const Value terms = kind == kMagnitudes ? abs(x) : kind == kSquares ? x * x : x;
  return affine(kind == kMean ? mean(terms, axes) : sum(terms, axes), call.real("coeff", 1), 0);
}

/// Of equal elements the later comes first. Without an axis, positions and values lie along axis 1.
Value arg_max(Call& call) {
  const Value given = call.input(0);
  const bool has_axis = call.has("axis");
  const Value x = has_axis ? given : expand_dims(as_matrix(given, 1), {1});
  const std::int64_t axis = has_axis ? call.axis("axis", x) : 2;
  const Value positions =
      dimension(call.graph(), x.dim(axis) - 1) - top_positions(flip(x, {axis}), axis, call.integer("top_k", 1), true);
  Value y = cast(positions, x.dtype());
  if (call.flag("out_max_val"))
    y = has_axis ? take_along(x, positions, axis) : concat({y, take_along(x, positions, axis)}, 1);
  return expand_dims(y, axes_between(y.rank(), std::max(given.rank(), y.rank())));
}

Values slice_apart(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, call.integer("slice_dim", 1));
  Shape sizes = to_shape(call.all_integers("slice_point"));
  if (sizes.empty()) return split_evenly(x, axis, call.output_count());
  sizes.push_back(x.dim(axis));
  for (std::size_t i = sizes.size() - 1; i > 0; --i) sizes[i] = sizes[i] - sizes[i - 1];
  return split_along(x, axis, sizes);
}

Value reshape_part(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", 0);
  const std::int64_t count = call.integer("num_axes", -1);
  const std::int64_t first = axis < 0 ? axis + x.rank() + 1 : axis;
  if (first < 0 || first > x.rank() || count < -1 || count > x.rank() - first)
    fail(x.shape(), " has no ", count, " axes from ", axis, " on");
  Shape shape(x.shape().begin(), x.shape().begin() + first);
  for (const std::int64_t extent : integers_of(call.attribute("shape")["dim"])) shape.emplace_back(extent);
  if (count >= 0) shape.insert(shape.end(), x.shape().begin() + first + count, x.shape().end());
  return reshape_to(x, shape, Zero::kCopies);
}

Value crop(Call& call) {
  Value x = call.input(0);
  const Value like = of_rank(call.input(1), x.rank());
  const std::int64_t first = call.axis("axis", x, 2);
  const Ints offsets = call.per_axis("offset", x.rank() - first, 0);
  for (std::int64_t axis = first; axis < x.rank(); ++axis)
    x = window_of(x, axis, offsets[axis - first], like.dim(axis));
  return x;
}

Value tile_axis(Call& call) {
  Shape counts(call.input(0).rank(), 1);
  counts[call.axis("axis", call.input(0), 1)] = call.integer("tiles");
  return tile(call.input(0), counts);
}

/// The axes that it leaves out follow, in their order.
Value permute_some(Call& call) {
  Ints order = call.all_integers("order");
  for (const std::int64_t axis : axes_between(0, call.input(0).rank())) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return permute(call.input(0), order);
}

Value upsample(Call& call) {
  const double scale = call.real("scale", 2);
  if (scale != std::floor(scale) || std::abs(scale) > INT32_MAX) unsupported("the scale must be a whole number");
  return enlarged(call.input(0), scale, scale);
}

/// DeepLab's bilinear resizing, which aligns the corners.
Value interp(Call& call) {
  const Value x = of_rank(call.input(0), 4);
  if (call.integer("pad_beg", 0) != 0 || call.integer("pad_end", 0) != 0) unsupported("padding is not supported");
  const std::int64_t shrinking = call.integer("shrink_factor", 1);
  if (shrinking < 1) fail("shrink_factor must be positive, not ", shrinking);
  const auto extent = [&](std::int64_t axis, const char* name) -> NewExtent {
    const Dim zoomed = floor_div(x.dim(axis) - 1, shrinking) * call.integer("zoom_factor", 1) + 1;
    return {axis, call.input_count() > 1 ? call.input(1).dim(axis) : call.has(name) ? call.integer(name) : zoomed};
  };
  return resize_smoothly(x, {extent(2, "height"), extent(3, "width")}, {.align_corners = true});
}

}  // namespace

Rows plain_layers() {
  return {
      {"pooling", pooling},
      {"lrn", lrn},
      {"mvn", mvn},
      {"softmax", [](Call& call) { return softmax(call.input(0), {call.axis("axis", call.input(0), 1)}); }},
      {"relu", rectify},
      {"relu6", applied<relu6>},
      {"elu", [](Call& call) { return elu(call.input(0), call.real("alpha", 1)); }},
      {"swish", [](Call& call) { return swish(call.input(0), call.real("beta", 1)); }},
      {"clip", [](Call& call) { return clamp(call.input(0), call.real("min"), call.real("max")); }},
      {"sigmoid", applied<sigmoid>},
      {"tanh", mapped<kTanh>},
      {"absval", mapped<kAbs>},
      {"bnll", applied<softplus>},
      {"power", raise},
      {"exp", [](Call& call) { return exp(affine(shifted(call), log_of_base(call), 0)); }},
      {"log", [](Call& call) { return affine(log(shifted(call)), 1 / log_of_base(call), 0); }},
      {"threshold", threshold},
      {"dropout", dropout},
      {"eltwise", eltwise},
      {"axpy", axpy},
      {"reduction", reduction},
      {"argmax", arg_max},
      {"split", [](Call& call) { return Values(call.output_count(), call.input(0)); }},
      {"concat", [](Call& call) { return concat(call.inputs(), call.integer("axis", call.integer("concat_dim", 1))); }},
      {"slice", slice_apart},
      {"flatten",
       [](Call& call) { return merge_axes(call.input(0), call.integer("axis", 1), call.integer("end_axis", -1)); }},
      {"reshape", reshape_part},
      {"crop", crop},
      {"tile", tile_axis},
      {"permute", permute_some},
      {"batchreindex", [](Call& call) { return gather(call.input(0), {cast(call.input(1), DType::kInt64)}); }},
      {"shufflechannel", [](Call& call) { return shuffle_channels(call.input(0), call.integer("group", 1)); }},
      {"upsample", upsample},
      {"interp", interp},
  };
}

}  // namespace kiln::caffe
