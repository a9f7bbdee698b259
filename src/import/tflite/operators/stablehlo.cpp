// The operators of StableHLO that LiteRT runs, beyond elementwise ones and control flow. JAX and PyTorch models have
// them where no builtin fits.
#include <algorithm>
#include <cmath>

#include "import/slicing.h"
#include "import/tflite/operators/operators.h"

namespace kiln::tflite {
namespace {

using namespace ops;
using enum Function;

Ints one_for_each_axis(Ints list, Value x, std::string_view what) {
  if (list.size() != x.rank()) fail("its ", what, " ", list, " do not suit ", x.shape());
  return list;
}

/// Spreads the elements along each axis that many places apart.
Value dilated(Value x, Value fill, const Ints& dilations) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    if (dilations[axis] == 1) continue;
    Shape shape = x.shape();
    shape[axis] = shape[axis] * dilations[axis];
    Shape after(x.rank() + 1);
    after[axis + 1] = dilations[axis] - 1;
    x = reshape(pad(expand_dims(x, {axis + 1}), fill, Shape(after.size()), after), shape);
    x = slice_axis(x, axis, 0, max(shape[axis] - dilations[axis] + 1, 0));
  }
  return x;
}

Value dilate(Call& call) {
  const Value x = call.input(0);
  const Ints dilations = one_for_each_axis(call.static_integers(call.input(1), "dilations"), x, "dilations");
  return dilated(x, as_scalar(call.input(2)), dilations);
}

Value pad_between(Call& call) {
  const Value x = call.input(0);
  const Value fill = as_scalar(call.input(1));
  const auto amounts = [&](const char* name) { return one_for_each_axis(call.integers(name), x, "amounts"); };
  Ints dilations = amounts("between");
  for (std::int64_t& dilation : dilations) ++dilation;
  return pad_or_crop(dilated(x, fill, dilations), fill, to_shape(amounts("before")), to_shape(amounts("after")));
}

/// What a subgraph of two scalars does with them. None if it gives the second.
std::optional<Function> combiner_in(Call& call) {
  static const std::map<std::string_view, Function> kCombiners{
      {"ADD", kAdd},         {"STABLEHLO_ADD", kAdd},     {"MUL", kMul},     {"STABLEHLO_MULTIPLY", kMul},
      {"MAXIMUM", kMax},     {"STABLEHLO_MAXIMUM", kMax}, {"MINIMUM", kMin}, {"STABLEHLO_MINIMUM", kMin},
      {"LOGICAL_AND", kAnd}, {"LOGICAL_OR", kOr}};
  const Subgraph& body = call.translator().subgraph(call.option("subgraph"));
  if (body.nodes.empty() && body.inputs.size() == 2 && body.outputs == std::vector{body.inputs[1]}) return std::nullopt;
  if (body.nodes.size() != 1 || !kCombiners.contains(body.nodes[0].operator_name)) {
    unsupported("its subgraph must be one sum, product, minimum, maximum, and or or");
  }
  return kCombiners.at(body.nodes[0].operator_name);
}

Value reduced_windows(Function combiner, Value x, Value first, const Ints& sizes, const Ints& strides,
                      const Ints& dilations) {
  const Value windows = window(x, axes_between(0, x.rank()), to_shape(sizes), strides, dilations);
  return map(combiner, {reduce(combiner, windows, axes_between(x.rank(), windows.rank())), first});
}

Value reduce_window(Call& call) {
  const auto combiner = call.choice<Function>(
      "reduction", {{"add", kAdd}, {"mul", kMul}, {"min", kMin}, {"max", kMax}, {"all", kAnd}, {"any", kOr}});
  const auto list = [&](int position) { return call.static_integers(call.input(position), "window"); };
  const Values operands{call.input(0), as_scalar(call.input(1))};
  return reduced_windows(combiner, operands[0], operands[1], list(2), list(3), list(4));
}

Value reduce_padded_window(Call& call) {
  const std::optional<Function> combiner = combiner_in(call);
  if (!combiner) unsupported("its subgraph must combine its inputs");
  const Value x = call.input(0);
  const Value first = as_scalar(call.input(1));
  const auto list = [&](const char* name) {
    return one_for_each_axis(call.integers(name, Ints(x.rank(), 1)), x, name);
  };
  const Ints padding = call.integers("padding", Ints(2 * x.rank()));
  if (padding.size() != 2 * x.rank()) fail("cannot pad ", x.shape(), " by ", padding);
  Shape before;
  Shape after;
  for (std::size_t i = 0; i < padding.size(); ++i) (i % 2 ? after : before).push_back(padding[i]);
  const Value spread = pad_or_crop(dilated(x, first, list("input_dilations")), first, before, after);
  return reduced_windows(*combiner, spread, first, list("sizes"), list("strides"), list("dilations"));
}

/// How the windows of a gather or a scatter lie in the table, and in the tensor that holds them side by side.
class Windows {
 public:
  Windows(Call& call, Value table, const char* dropped_axes)
      : window_axes_(call.integers("window_axes", Ints())),
        indexed_axes_(call.integers("indexed_axes", Ints())),
        kept_axes_(axes_between(0, table.rank())) {
    const std::int64_t axis = call.option("index_axis");
    const Value indices = cast(call.input(1), DType::kInt64);
    starts_ = axis == indices.rank() ? expand_dims(indices, {-1}) : move_axis(indices, axis, -1);
    for (const std::int64_t dropped : call.integers(dropped_axes, Ints())) std::erase(kept_axes_, dropped);
    if (kept_axes_.size() != window_axes_.size() || starts_.dim(-1) != std::ssize(indexed_axes_)) {
      fail("its axes do not suit ", table.shape(), " and ", indices.shape());
    }
    window_axes_ = normalize_axes(window_axes_, starts_.rank() - 1 + window_axes_.size());
  }

  Shape shape_for(const Ints& sizes) const {
    Shape shape(starts_.shape().begin(), starts_.shape().end() - 1);
    for (std::size_t i = 0; i < kept_axes_.size(); ++i)
      shape.insert(shape.begin() + window_axes_[i], sizes[kept_axes_[i]]);
    return shape;
  }

  /// Along an axis of the table, for each element of that tensor: where its window starts, and its place in that.
  Value start(std::int64_t axis) const {
    const std::int64_t place = std::ranges::find(indexed_axes_, axis) - indexed_axes_.begin();
    return place == indexed_axes_.size() ? scalar_like(starts_, 0)
                                         : expand_dims(select_along(starts_, -1, place), window_axes_);
  }
  Value offset(std::int64_t axis, const Shape& shape) const {
    const std::int64_t place = std::ranges::find(kept_axes_, axis) - kept_axes_.begin();
    return place == kept_axes_.size() ? full(starts_.graph(), {DType::kInt64, shape}, 0)
                                      : coordinate(starts_.graph(), shape, window_axes_[place]);
  }

 private:
  Ints window_axes_;
  Ints indexed_axes_;
  Ints kept_axes_;
  Value starts_;
};

/// A window is moved, if need be, so that it fits.
Value gather_windows(Call& call) {
  call.ignore("sorted");
  const Value table = call.input(0);
  const Windows windows(call, table, "collapsed_axes");
  const Ints sizes = one_for_each_axis(call.integers("sizes"), table, "sizes");
  Values indices;
  for (std::int64_t axis = 0; axis < table.rank(); ++axis) {
    const Value last = dimension(call.graph(), table.dim(axis) - sizes[axis]);
    const Value start = minimum(clamp(windows.start(axis), 0, INFINITY), last);
    indices.push_back(start + windows.offset(axis, windows.shape_for(sizes)));
  }
  return gather(table, indices);
}

/// What falls outside the table is left out: it goes to a spare element.
Value scatter_windows(Call& call) {
  call.ignore({"sorted", "unique"});
  const Value table = call.input(0);
  const Value updates = call.input(2);
  const Windows windows(call, table, "inserted_axes");
  Value place = full(call.graph(), {DType::kInt64, updates.shape()}, 0);
  Value inside = scalar(call.graph(), DType::kBool, 1);
  for (std::int64_t axis = 0; axis < table.rank(); ++axis) {
    const Value start = windows.start(axis);
    const Value index = start + windows.offset(axis, updates.shape());
    const Value extent = dimension(call.graph(), table.dim(axis));
    inside = map(kAnd, {inside, map(kAnd, {less_equal(scalar_like(index, 0), index), less(index, extent)})});
    place = place * extent + index;
  }
  const Dim size = product(table.shape());
  const Value roomy = pad(flattened(table), scalar_like(table, 0), {0}, {1});
  const Value result =
      scatter(roomy, updates, {where(inside, place, dimension(call.graph(), size))}, combiner_in(call));
  return reshape(slice_axis(result, 0, 0, size), table.shape());
}

}  // namespace

Operators stablehlo_operators() {
  return {
      {"DILATE", dilate},
      {"REDUCE_WINDOW", reduce_window},
      {"STABLEHLO_GATHER", gather_windows},
      {"STABLEHLO_PAD", pad_between},
      {"STABLEHLO_REDUCE_WINDOW", reduce_padded_window},
      {"STABLEHLO_SCATTER", scatter_windows},
  };
}

}  // namespace kiln::tflite
