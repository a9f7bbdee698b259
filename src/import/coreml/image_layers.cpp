// The layers that take the last three axes for channels, height and width.
#include <algorithm>
#include <cmath>

#include "import/coreml/layers.h"
#include "ops/blocks.h"
#include "ops/image_resizing.h"
#include "ops/norms.h"
#include "ops/operands.h"
#include "ops/resize.h"
#include "ops/statistics.h"

namespace kiln::coreml {
namespace {

using namespace network;
using namespace ops;
using enum Function;

template <Value (*layer)(Call&, Value)>
Value batched(Call& call) {
  return on_images(call.input(0), [&](Value x) { return layer(call, x); });
}

/// One of `choices`, by the number that the attribute has.
template <typename T>
T numbered(Call& call, std::string_view name, const std::vector<T>& choices) {
  const std::int64_t number = call.integer(name, 0);
  if (number < 0 || number >= std::ssize(choices)) unsupported(name, " = ", number, " is not supported");
  return choices[number];
}

/// The amounts before and after the height and the width.
std::pair<Shape, Shape> amounts_of(const Datum& borders) {
  Datum::List edges = items_of(borders["edges"]);
  edges.resize(2);
  const auto end = [&](const char* which) {
    return Shape{integer_or_zero(edges[0][which]), integer_or_zero(edges[1][which])};
  };
  return {end("before"), end("after")};
}

Sliding sliding_of(Call& call, Value x, const Shape& sizes, bool pads_same) {
  const auto [before, after] = amounts_of(call.attribute("valid")["borders"]);
  Sliding sliding{call.per_axis("strides", 2, 1), call.per_axis("dilations", 2, 1), before, after};
  if (pads_same) pad_same(sliding, x, sizes, integer_or_zero(call.attribute("same")["mode"]) == 1);
  return sliding;
}

Value deconvolution(Call& call, Value x, Value weights, std::int64_t groups) {
  Sliding sliding = sliding_of(call, x, {}, false);
  const Ints extents = call.per_axis("extents", 2, 0);
  const Datum& same = call.attribute("same");
  for (int i = 0; i < 2; ++i) {
    const Dim whole = (x.dim(i + 2) - 1) * sliding.strides[i] + (weights.dim(i + 2) - 1) * sliding.dilations[i] + 1;
    const Dim excess = whole - (extents[i] > 0 ? extents[i] : x.dim(i + 2) * sliding.strides[i]);
    if (!same.is_null()) sliding.before[i] = floor_div(max(excess, 0) + integer_or_zero(same["mode"]), 2);
    if (!same.is_null() || extents[i] > 0) sliding.after[i] = excess - sliding.before[i];
  }
  return conv_transpose(x, weights, sliding, groups);
}

Value convolution(Call& call, Value x) {
  const std::int64_t outputs = call.integer("outputs");
  const std::int64_t groups = std::max<std::int64_t>(call.integer("groups", 1), 1);
  const Shape sizes = to_shape(call.per_axis("sizes", 2, 3));
  const std::int64_t inputs = call.integer("inputs");
  call.ignore("extents");  // which only a transposed one heeds
  const Value y =
      call.flag("is_transposed")
          ? deconvolution(call, x, weights_of(call, "weights", {inputs, outputs / groups, sizes[0], sizes[1]}, 1),
                          groups)
          : conv(x, weights_of(call, "weights", {outputs, inputs, sizes[0], sizes[1]}),
                 sliding_of(call, x, sizes, call.has("same")), groups);
  return with_bias(y, bias_of(call, {outputs}));
}

Value pooling(Call& call, Value x) {
  enum Kind { kGreatest, kAverage, kRoot };
  const Kind kind = numbered<Kind>(call, "mode", {kGreatest, kAverage, kRoot});
  const bool counts_padding = !call.flag("excludes_padding");
  if (call.flag("is_global")) {
    call.ignore({"sizes", "strides", "valid", "same", "complete"});
    return kind == kGreatest  ? reduce(kMax, x, {2, 3}, kKeepDims)
           : kind == kAverage ? mean(x, {2, 3}, kKeepDims)
                              : vector_norm(x, 2, {2, 3}, kKeepDims);
  }
  const Shape sizes = to_shape(call.per_axis("sizes", 2, 3));
  Pooling windows{sizes, sliding_of(call, x, sizes, call.has("same")), call.has("complete")};
  Shape amounts = to_shape(integers_of(call.attribute("complete")["amounts"]));
  amounts.resize(2);
  if (windows.ceil_mode) windows.sliding.before = windows.sliding.after = amounts;
  return kind == kGreatest  ? max_pool(x, windows)
         : kind == kAverage ? average_pool(x, windows, counts_padding)
                            : sqrt(sum_pool(x * x, windows));
}

Value normalize_batch(Call& call, Value x) {
  const Shape each{call.integer("channels")};
  const double epsilon = real_or(call, "epsilon", 1e-5);
  const Value gamma = weights_of(call, "gamma", each);
  const Value beta = weights_of(call, "beta", each);
  const Ints axes = call.flag("is_by_instance") ? Ints{2, 3} : Ints{0, 2, 3};
  call.ignore({"mean", "variance"});
  if (call.flag("computes")) return scaled(standardize(x, axes, epsilon), gamma, beta);
  return batch_norm(x, gamma, beta, weights_of(call, "mean", each), weights_of(call, "variance", each), epsilon);
}

Value mvn(Call& call, Value x) {
  const Ints axes = axes_between(call.flag("is_across_channels") ? 1 : 2, 4);
  const double epsilon = real_or(call, "epsilon", 1e-6);
  return call.flag("has_variance") ? standardize(x, axes, epsilon) : x - mean(x, axes, kKeepDims);
}

Value l2_normalize(Call& call, Value x) {
  return x / sqrt(sum(x * x, {1, 2, 3}, kKeepDims) + real_or(call, "alpha", 1e-6));
}

Value lrn(Call& call, Value x) {
  return local_response_norm(x, 1, call.integer("size"), call.real("alpha", 0), call.real("beta", 0),
                             real_or(call, "k", 1));
}

Value crop(Call& call, Value x) {
  const auto [before, after] = amounts_of(call.attribute("borders"));
  const Ints offsets = call.per_axis("offsets", 2, 0);
  for (int i = 0; i < 2; ++i) {
    x = call.input_count() > 1 ? window_of(x, i + 2, offsets[i], call.input(1).dim(i - 2))
                               : window_of(x, i + 2, before[i], x.dim(i + 2) - before[i] - after[i]);
  }
  return x;
}

Value padding(Call& call, Value x) {
  auto [before, after] = amounts_of(call.attribute("borders"));
  for (Shape* end : {&before, &after}) end->insert(end->begin(), 2, 0);
  if (!call.attribute("reflection").is_null()) return extend(x, Border::kReflect, before, after);
  if (!call.attribute("replication").is_null()) return extend(x, Border::kEdge, before, after);
  const Datum& value = call.attribute("constant")["alpha"];
  return pad(x, scalar_like(x, value.is_null() ? 0 : value.real()), before, after);
}

Value upsample(Call& call, Value x) {
  const Ints factors = call.per_axis("factors", 2, 1);
  const std::vector<double> fractions = call.all_reals("fractions");
  const Grid grid = numbered<Grid>(call, "mode", {Grid::kFromStart, Grid::kCorners, Grid::kCenters});
  Shape extents{x.dim(2) * factors[0], x.dim(3) * factors[1]};
  for (std::size_t i = 0; fractions.size() == 2 && i < 2; ++i)
    extents[i] =
        call.evaluator().extents(cast(real_extent(call.graph(), x.dim(i + 2)) * fractions[i], DType::kInt64))[0];
  if (call.flag("is_bilinear")) return resize_bilinear(x, extents, grid);
  if (!fractions.empty()) unsupported("only a bilinear one may have fractional factors");
  return enlarged(x, factors[0], factors[1]);
}

Value resize_to_extents(Call& call, Value x) {
  const std::int64_t mode = integer_or_zero(call.attribute("sampling")["mode"]);
  const Ints extents = call.per_axis("extents", 2, 1);
  if (mode == 1 && std::ranges::count(extents, 1) > 0) unsupported("aligning the ends of one element is not supported");
  return resize_bilinear(x, to_shape(extents),
                         mode < 2    ? Grid::kCorners
                         : mode == 2 ? Grid::kFromStart
                                     : Grid::kCenters);
}

Value reduction(Call& call, Value x) {
  const Ints axes = numbered<Ints>(call, "axes", {{1, 2, 3}, {2, 3}, {1}, {2}, {3}});
  const double epsilon = real_or(call, "epsilon", 1e-6);
  switch (call.integer("mode", 0)) {
    case 0: return sum(x, axes, kKeepDims);
    case 1: return mean(x, axes, kKeepDims);
    case 2: return reduce(kMul, x, axes, kKeepDims);
    case 3: return sum(log(x + epsilon), axes, kKeepDims);
    case 4: return sum(x * x, axes, kKeepDims);
    case 5: return vector_norm(x, 1, axes, kKeepDims);
    case 6: return vector_norm(x, 2, axes, kKeepDims);
    case 7: return reduce(kMax, x, axes, kKeepDims);
    case 8: return reduce(kMin, x, axes, kKeepDims);
    default: break;
  }
  if (call.integer("mode") != 9 || axes.size() != 1) unsupported("this kind of reduction is not supported");
  return cast(arg_extremum(kMax, x, axes[0]), x.dtype());
}

Value flatten_image(Call& call, Value x) {
  return expand_dims(as_matrix(call.flag("mode") ? move_axis(x, 1, -1) : x, 1), {2, 3});
}

Value reorganize(Call& call, Value x) {
  const std::int64_t size = call.integer("size");
  if (call.integer("mode", 0) == 0) return space_to_depth(x, size, DepthOrder::kBlockFirst);
  return depth_to_space(x, size, call.integer("mode") == 1 ? DepthOrder::kBlockFirst : DepthOrder::kChannelFirst);
}

Value slice_one_axis(Call& call, Value x) {
  return slice_along(x, numbered<int>(call, "axis", {1, 2, 3}), call.integer("begin", 0), call.integer("end", 0),
                     call.integer("stride", 1));
}

/// Four sizes are those of the sequence and the image, and three those of the image.
Value reshape_image(Call& call) {
  const Value x = call.input(0);
  const bool is_last = call.flag("mode");
  Shape shape = to_shape(call.all_integers("shape"));
  if (shape.size() != 3 && shape.size() != 4) fail("it needs three or four sizes, not ", shape);
  const auto reshaped = [&](Value images, const Dim& count) {
    const Dim& channels = shape.end()[-3];
    if (!is_last) return reshape(images, {count, channels, shape.end()[-2], shape.back()});
    return move_axis(reshape(move_axis(images, -3, -1), {count, shape.end()[-2], shape.back(), channels}), -1, 1);
  };
  if (shape.size() == 3) return on_images(x, [&](Value images) { return reshaped(images, images.dim(0)); });
  const Value by_batch = swap_axes(of_rank(x, 5), 0, 1);
  return swap_axes(split_axis(reshaped(by_batch, x.dim(1) * shape[0]), 0, shape[0]), 0, 1);
}

/// Of the sequence and the three axes of the image.
Value permute_image(Call& call) {
  Ints order = call.all_integers("numbers");
  if (order.empty()) return call.input(0);
  for (std::int64_t& axis : order) axis += axis > 0;
  order.insert(order.begin() + 1, 1);
  const Value y = permute(with_rank(call.input(0), 5), order);
  return order[0] == 0 ? merge_axes(y, 0, 5 - call.input(0).rank()) : y;
}

Value dot(Call& call) {
  const auto product_of = [&](int a, int b) { return sum(call.input(a) * call.input(b), {-3}, kKeepDims); };
  return call.flag("mode") ? product_of(0, 1) / sqrt(product_of(0, 0) * product_of(1, 1)) : product_of(0, 1);
}

}  // namespace

Value on_images(Value x, const std::function<Value(Value)>& layer) {
  expect_rank(x, 3);
  const Value y = layer(x.rank() == 3 ? with_rank(x, 4) : merge_axes(x, 0, -4));
  Shape shape(x.shape().begin(), x.shape().end() - 3);
  shape.insert(shape.end(), y.shape().begin() + 1, y.shape().end());
  return reshape(y, shape);
}

Value resize_bilinear(Value images, const Shape& extents, Grid grid) {
  return move_axis(resize_image(move_axis(images, 1, -1), extents, Interpolation::kLinear,
                                {grid == Grid::kCorners, grid == Grid::kCenters}),
                   -1, 1);
}

Rows image_layers() {
  return {
      {"convolution", batched<convolution>},
      {"pooling", batched<pooling>},
      {"batchnorm", batched<normalize_batch>},
      {"mvn", batched<mvn>},
      {"l2normalize", batched<l2_normalize>},
      {"lrn", batched<lrn>},
      {"crop", batched<crop>},
      {"padding", batched<padding>},
      {"upsample", batched<upsample>},
      {"resizeBilinear", batched<resize_to_extents>},
      {"reduce", batched<reduction>},
      {"flatten", batched<flatten_image>},
      {"reorganizeData", batched<reorganize>},
      {"slice", batched<slice_one_axis>},
      {"reshape", reshape_image},
      {"permute", permute_image},
      {"dot", dot},
      {"softmax", [](Call& call) { return softmax(call.input(0), {-3}); }},
      {"concat", [](Call& call) { return concat(call.inputs(), call.flag("is_along_sequence") ? -5 : -3); }},
      {"split", [](Call& call) { return split_evenly(call.input(0), -3, call.integer("count")); }},
      {"sequenceRepeat",
       [](Call& call) { return tile(of_rank(call.input(0), 5), {call.integer("count", 1), 1, 1, 1, 1}); }},
  };
}

}  // namespace kiln::coreml
