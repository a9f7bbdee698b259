// Operators that cut tensors up, join them and pad them.
#include <algorithm>

#include "import/onnx/operators/operators.h"
#include "ops/requirements.h"

namespace kiln::onnx {
namespace {

using namespace ops;

/// No axis is longer. Keeping within it keeps sums from overflowing.
constexpr std::int64_t kFar = kLargestSymbol;

/// An end of a slice as a position from the start of the axis. It may lie outside.
Dim position(Graph& graph, const Dim& given, const Dim& extent) {
  if (given.is_constant() && given.value() <= -kFar) return -1;
  if (given.is_constant() && given.value() >= kFar) return extent;
  if (given == INT32_MAX && !extent.is_constant()) {
    // Exporters write it for "to the end". A minimum with it would stay in every later shape.
    require(graph, max(extent - given, 0), {"an axis of ", extent, " is too long for a slice that ends at ", given});
    return extent;
  }
  return given + is_less(given, 0) * extent;
}

Value slice_along(Value x, std::int64_t axis, Dim start, Dim end, std::int64_t step) {
  if (step == 0) fail("a step of a slice cannot be 0");
  step = std::clamp(step, -kFar, kFar);
  const Dim& extent = x.dim(axis);
  start = max(position(x.graph(), start, extent), 0);
  end = position(x.graph(), end, extent);
  if (step < 0) start = min(start, extent - 1);
  const Dim distance = step > 0 ? min(end, extent) - start : start - max(end, -1);
  const Dim count = max(ceil_div(distance, std::abs(step)), 0);
  return slice_axis(x, axis, count == 0 ? 0 : start, count, provably_at_most(count, 1) ? 1 : step);
}

/// The same for a step that is data, which no view can have. The ends and the step are int64 scalars.
Value gather_along(Value x, std::int64_t axis, Value start, Value end, Value step) {
  const Value zero = scalar_like(step, 0);
  step = clamp(step, -kFar, kFar);
  require_all(less(zero, abs(step)), {"a step of a slice cannot be 0"});
  const Value extent = dimension(x.graph(), x.dim(axis));
  const Value backwards = cast(less(step, zero), DType::kInt64);
  const auto clamped = [&](Value given, Value least) {
    return minimum(maximum(where(less(given, zero), given + extent, given), least), extent - backwards);
  };
  start = clamped(start, zero);
  const Value distance = (clamped(end, -backwards) - start) * (1.0 - backwards * 2);
  const Dim count = bind((maximum(distance, zero) + abs(step) - 1) / abs(step), "size");
  return take(x, start + iota(x.graph(), count) * step, axis);
}

Value strided_slice(Call& call) {
  Value x = call.input(0);
  const Value starts = call.argument("starts", 1, 10);
  const Value ends = call.argument("ends", 2, 10);
  const Value given_axes = call.optional_argument("axes", 3, 10);
  const Value steps = call.optional_input(4) ? call.input(4) : full(call.graph(), starts.type(), 1);
  const Dim count = product(starts.shape());
  const Ints axes = given_axes ? call.static_integers(given_axes, "axes") : axes_between(0, count.value());
  for (const Value& list : {starts, ends, steps}) {
    if (!is_integer(list.dtype())) fail("its starts, ends and steps must be integers, not ", list.type());
    require(call.graph(), product(list.shape()) - std::ssize(axes),
            {"the starts ", starts.shape(), ", ends ", ends.shape(), " and steps ", steps.shape(),
             cat(" must each have an element for each of the axes ", axes)});
  }
  normalize_axes(axes, x.rank());
  for (std::int64_t i = 0; i < std::ssize(axes); ++i) {
    const auto element = [&](Value list) {
      return cast(as_scalar(slice_axis(reshape(list, {std::ssize(axes)}), 0, i, 1)), DType::kInt64);
    };
    const Value start = element(starts);
    const Value end = element(ends);
    if (const std::optional<Ints> step = call.evaluator().known_integers(element(steps))) {
      const Dim first = call.evaluator().offsets(start)[0];
      x = slice_along(x, axes[i], first, call.evaluator().offsets(end)[0], step->front());
    } else {
      x = gather_along(x, axes[i], start, end, element(steps));
    }
  }
  return x;
}

Shape split_sizes(Call& call, const Dim& extent) {
  const std::int64_t parts = call.output_count();
  if (call.integer("num_outputs", parts) != parts) fail("num_outputs must be its number of outputs, ", parts);
  const Value given = call.optional_argument("split", 1, 13);
  if (given && given.shape() != Shape{0}) return call.evaluator().extents(given);
  Shape sizes(parts, ceil_div(extent, parts));
  if (call.opset() >= 18) sizes.back() = extent - sizes[0] * (parts - 1);
  return sizes;
}

Values split(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.integer("axis", 0);
  const Shape sizes = split_sizes(call, x.dim(axis));
  if (sizes.size() != call.output_count()) fail("it has ", call.output_count(), " outputs, but the sizes ", sizes);
  const Message mismatch{cat("cannot split axis ", axis, " of "), x.shape(), " into ", sizes};
  Dim start;
  for (const Dim& size : sizes) start = start + size;
  require(call.graph(), start - x.dim(axis), mismatch);
  require(call.graph(), min(sizes.back(), 0), mismatch);
  Values parts;
  start = 0;
  for (const Dim& size : sizes) {
    parts.push_back(slice_axis(x, axis, start, size));
    start = start + size;
  }
  return parts;
}

Value pad_by(Call& call, Value x, const Shape& before, const Shape& after) {
  const Value fill = call.optional_argument("value", 2, 11);
  const auto border = call.choice<std::optional<Border>>(
      "mode",
      {{"constant", std::nullopt}, {"edge", Border::kEdge}, {"reflect", Border::kReflect}, {"wrap", Border::kWrap}});
  if (border) return extend(x, *border, before, after);
  const bool has_fill = fill && product(fill.shape()) != 0;
  return pad_or_crop(x, has_fill ? cast(as_scalar(fill), x.dtype()) : scalar_like(x, 0), before, after);
}

/// Pads that are data make each extent a long sum, and the strides products of those, which take minutes to compile. So
/// the axes are padded in turn, and each extent becomes one symbol.
Value pad_in_turn(Call& call, Value x, const Shape& before, const Shape& after) {
  for (std::int64_t axis = 0; axis < x.rank(); ++axis) {
    Shape own_before(x.rank());
    Shape own_after(x.rank());
    own_before[axis] = before[axis];
    own_after[axis] = after[axis];
    x = pad_by(call, x, own_before, own_after);
    if (!x.dim(axis).is_constant()) x = slice_axis(x, axis, 0, bind(dimension(call.graph(), x.dim(axis)), "size"));
  }
  return x;
}

Value pad_axes(Call& call) {
  const Value x = call.input(0);
  const Value pads = call.argument("pads", 1, 11);
  const Shape amounts = call.evaluator().offsets(pads);
  const Value given_axes = call.optional_input(3);
  const Ints axes = given_axes ? call.static_integers(given_axes, "axes") : axes_between(0, x.rank());
  if (amounts.size() != 2 * axes.size()) fail("expected two pads for each of the axes ", axes, ", not ", amounts);
  normalize_axes(axes, x.rank());
  Shape before(x.rank());
  Shape after(x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    before[normalize_axis(axes[i], x.rank())] = amounts[i];
    after[normalize_axis(axes[i], x.rank())] = amounts[axes.size() + i];
  }
  return call.evaluator().known_dims(pads) ? pad_by(call, x, before, after) : pad_in_turn(call, x, before, after);
}

Value center_crop_or_pad(Call& call) {
  Value x = call.input(0);
  const Shape extents = call.evaluator().extents(call.input(1));
  const Ints axes = call.integers("axes", axes_between(0, x.rank()));
  if (extents.size() != axes.size()) fail("expected an extent for each of the axes ", axes, ", not ", extents);
  normalize_axes(axes, x.rank());
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t axis = normalize_axis(axes[i], x.rank());
    const Dim growth = extents[i] - x.dim(axis);
    Shape before(x.rank());
    Shape after(x.rank());
    before[axis] = floor_div(max(growth, 0), 2);
    after[axis] = max(growth, 0) - before[axis];
    x = slice_axis(pad(x, scalar_like(x, 0), before, after), axis, floor_div(max(-growth, 0), 2), extents[i]);
  }
  return x;
}

Value triangle(Call& call) {
  const Value x = call.input(0);
  expect_rank(x, 2);
  const Shape matrix{x.dim(-2), x.dim(-1)};
  const Value columns = coordinate(call.graph(), matrix, 1);
  const Value diagonal = columns - coordinate(call.graph(), matrix, 0);
  const Value k = call.optional_input(1) ? as_scalar(call.input(1)) : scalar_like(diagonal, 0);
  const Value kept = call.flag("upper", true) ? less_equal(k, diagonal) : less_equal(diagonal, k);
  return where(kept, x, scalar_like(x, 0));
}

}  // namespace

Operators slicing_operators() {
  return {
      {"CenterCropPad", center_crop_or_pad},
      {"Concat", [](Call& call) { return concat(call.inputs(), call.integer("axis")); }},
      {"Pad", pad_axes},
      {"Slice", strided_slice},
      {"Split", split},
      {"Trilu", triangle},
  };
}

}  // namespace kiln::onnx
