// Operators that make, shape and index tensors. Indices are often floats.
#include <algorithm>
#include <cmath>

#include "import/mxnet/operators.h"
#include "ops/blocks.h"
#include "ops/lookups.h"
#include "ops/operands.h"
#include "ops/ordering.h"
#include "ops/sorting.h"

namespace kiln::mxnet {
namespace {

using namespace network;
using namespace ops;
using enum DType;

/// 0 copies an extent, -1 is what is left, -2 copies all the rest, -3 merges two, and -4 splits one into the next two.
Shape decoded_shape(const Ints& codes, const Shape& given) {
  Shape shape;
  std::size_t used = 0;
  const auto take = [&] {
    if (used >= given.size()) fail("the shape ", codes, " needs more axes than ", given, " has");
    return given[used++];
  };
  for (std::size_t i = 0; i < codes.size(); ++i) {
    if (codes[i] == 0 || codes[i] == -3) {
      shape.push_back(take());
      if (codes[i] == -3) shape.back() = shape.back() * take();
    } else if (codes[i] == -2) {
      while (used < given.size()) shape.push_back(take());
    } else if (codes[i] == -4 && i + 2 < codes.size()) {
      const Dim whole = take();
      const auto part = [&](std::int64_t own, std::int64_t other) {
        return own == -1 && other > 0 ? floor_div(whole, other) : own;
      };
      shape.insert(shape.end(), {part(codes[i + 1], codes[i + 2]), part(codes[i + 2], codes[i + 1])});
      i += 2;
    } else {
      shape.emplace_back(codes[i]);
      ++used;
    }
  }
  return shape;
}

Value reshape_by_codes(Call& call) {
  Ints codes = call.all_integers("shape");
  Shape shape = call.input(0).shape();
  const bool is_reversed = call.flag("reverse");
  Ints older = call.all_integers("target_shape");  // in which 0 is what is left
  std::ranges::replace(older, 0, -1);
  if (call.flag("keep_highest") && !older.empty()) older[0] = 0;
  if (codes.empty()) codes = older;
  if (is_reversed) std::ranges::reverse(codes);
  if (is_reversed) std::ranges::reverse(shape);
  shape = decoded_shape(codes, shape);
  if (is_reversed) std::ranges::reverse(shape);
  return reshape_to(call.input(0), shape);
}

Value transpose_axes(Call& call) {
  Ints axes = call.all_integers("axes");
  for (std::int64_t axis = axes.empty() ? call.input(0).rank() : 0; axis-- > 0;) axes.push_back(axis);
  return permute(call.input(0), axes);
}

Value squeeze_axes(Call& call) {
  return with_rank(call.has("axis") ? squeeze(call.input(0), call.all_integers("axis")) : squeeze_all(call.input(0)),
                   1);
}

Values split(Call& call) {
  const std::int64_t axis = call.integer("axis", 1);
  Values parts = split_evenly(call.input(0), axis, call.integer("num_outputs"));
  for (Value& part : parts) part = call.flag("squeeze_axis") ? squeeze(part, {axis}) : part;
  return parts;
}

Value sliced(Value x, std::int64_t axis, const Datum& begin, const Datum& end, const Datum& step) {
  const std::int64_t by = step.is_null() ? 1 : step.integer();
  const std::int64_t last = by > 0 ? kLargestSymbol : -kLargestSymbol;
  return slice_along(x, axis, begin.is_null() ? -last : begin.integer(), end.is_null() ? last : end.integer(), by);
}

Value slice_axes(Call& call) {
  Value x = call.input(0);
  const Datum::List begin = items_of(call.attribute("begin"));
  Datum::List end = items_of(call.attribute("end"));
  Datum::List step = items_of(call.attribute("step"));
  end.resize(begin.size());
  step.resize(begin.size());
  for (std::size_t axis = 0; axis < begin.size(); ++axis) x = sliced(x, axis, begin[axis], end[axis], step[axis]);
  return x;
}

Value slice_like(Call& call) {
  Value x = call.input(0);
  const Ints axes = call.all_integers("axes");
  for (const std::int64_t axis : axes.empty() ? axes_between(0, x.rank()) : normalize_axes(axes, x.rank()))
    x = window_of(x, axis, 0, call.input(1).dim(axis));
  return x;
}

Value crop(Call& call) {
  Value x = of_rank(call.input(0), 4);
  const Ints offsets = call.per_axis("offset", 2, 0);
  const Ints extents = call.per_axis("h_w", 2, 0);
  for (const std::int64_t axis : {2, 3}) {
    const Dim extent = call.input_count() > 1 ? call.input(1).dim(axis) : extents[axis - 2];
    x = window_of(x, axis, call.flag("center_crop") ? floor_div(x.dim(axis) - extent, 2) : offsets[axis - 2], extent);
  }
  return x;
}

Value pad_axes(Call& call) {
  const Value x = call.input(0);
  const Ints widths = call.per_axis("pad_width", 2 * x.rank());
  Shape before;
  Shape after;
  for (std::size_t i = 0; i < widths.size(); ++i) (i % 2 == 0 ? before : after).emplace_back(widths[i]);
  const Value fill = scalar_like(x, call.real("constant_value", 0));
  const auto border = call.choice<std::optional<Border>>(
      "mode", {{"constant", {}}, {"edge", Border::kEdge}, {"reflect", Border::kReflect}});
  return border ? extend(x, *border, before, after) : pad(x, fill, before, after);
}

Value repeat_elements(Call& call) {
  return repeat(call.has("axis") ? call.input(0) : flattened(call.input(0)), call.integer("axis", 0),
                call.integer("repeats"));
}

Value broadcast_axes(Call& call) {
  Shape shape = call.input(0).shape();
  const Ints axes = call.all_integers("axis");
  const Ints sizes = call.per_axis("size", std::ssize(axes));
  for (std::size_t i = 0; i < axes.size(); ++i) shape[normalize_axes({axes[i]}, std::ssize(shape))[0]] = sizes[i];
  return broadcast_to(call.input(0), shape);
}

Value broadcast_to_shape(Call& call) {
  const Value x = call.input(0);
  Shape shape = to_shape(call.per_axis("shape", x.rank()));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) shape[axis] = shape[axis] == 0 ? x.dim(axis) : shape[axis];
  return broadcast_to(x, shape);
}

/// An index out of range goes to the nearest end, or wraps.
Value within(Call& call, Value indices, const Dim& extent) {
  indices = cast(indices, kInt64);
  const Value count = dimension(call.graph(), extent);
  if (call.choice<bool>("mode", {{"clip", false}, {"wrap", true}})) return floor_mod(indices, count);
  return minimum(maximum(indices, scalar_like(indices, 0)), count - 1);
}

Value take_slices(Call& call) {
  const std::int64_t axis = call.axis("axis", call.input(0), 0);
  return take(call.input(0), within(call, call.input(1), call.input(0).dim(axis)), axis);
}

Value embedding(Call& call) {
  call.ignore("dtype");
  const Shape shape{call.integer("input_dim"), call.integer("output_dim")};
  const Value table =
      require_shape(call.input(1), shape, {"its weight has the shape ", call.input(1).shape(), ", but needs ", shape});
  return gather(table, {within(call, call.input(0), shape[0])});
}

Value pick(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, -1);
  Shape shape = x.shape();
  shape[axis] = 1;
  const Value picked = take_along(x, reshape(within(call, call.input(1), x.dim(axis)), shape), axis);
  return call.flag("keepdims") ? picked : with_rank(squeeze(picked, {axis}), 1);
}

Value gather_nd(Call& call) {
  const Value indices = cast(call.input(1), kInt64);
  return gather(call.input(0), unstack_along(indices, 0, indices.dim(0).value()));
}

Value encode_one_hot(Call& call) {
  const auto value = [&](const char* name, double fallback) {
    return scalar(call.graph(), type_of(call, kFloat32), call.real(name, fallback));
  };
  return where(one_hot(cast(call.input(0), kInt64), call.integer("depth"), -1), value("on_value", 1),
               value("off_value", 0));
}

Values top_k(Call& call) {
  const Value x = call.input(0);
  const std::int64_t axis = call.axis("axis", x, -1);
  const std::int64_t count = call.integer("k", 1);
  const Value positions = top_positions(x, axis, count < 1 ? x.dim(axis) : count, !call.flag("is_ascend"));
  const Value values = take_along(x, positions, axis);
  const Value indices = cast(positions, type_of(call, kFloat32));
  return call.choice<Values>("ret_typ", {{"indices", {indices}}, {"value", {values}}, {"both", {values, indices}}});
}

Value sorting_positions(Call& call) {
  return sort_positions(call.input(0), call.axis("axis", call.input(0), -1), !call.flag("is_ascend", true));
}

/// An extent of 0 is one that MXNet infers from the readers, as the batch of a first state. Here those broadcast it.
Value filled(Call& call, double value) {
  Ints shape = call.all_integers("shape");
  if (value != 0 && std::ranges::count(shape, 0) > 0) unsupported("only zeros may have a size that is inferred");
  std::ranges::replace(shape, 0, 1);
  return full(call.graph(), {type_of(call, kFloat32), to_shape(shape)}, value);
}

template <int value>
Value filled_like(Call& call) {
  call.ignore("dtype");  // as MXNet does
  return full(call.graph(), call.input(0).type(), value);
}

Value steps(Call& call, const Dim& count, DType dtype, double start) {
  const std::int64_t copies = call.integer("repeat", 1);
  if (copies < 1) fail("repeat must be positive, not ", copies);
  const Value positions = iota(call.graph(), count) / static_cast<double>(copies);
  return cast(affine(cast(positions, kFloat64), call.real("step", 1), start), dtype);
}

Value arange(Call& call) {
  const double start = call.has("stop") ? call.real("start") : 0;
  const double count = std::ceil((call.real("stop", call.real("start")) - start) / call.real("step", 1));
  if (call.flag("infer_range") || !(std::abs(count) < kLargestSymbol))
    unsupported("the length of the range is not known");
  return steps(call, Dim(static_cast<std::int64_t>(std::max(count, 0.0))) * call.integer("repeat", 1),
               type_of(call, kFloat32), start);
}

Value arange_like(Call& call) {
  const Value x = call.input(0);
  const Shape shape = call.has("axis") ? Shape{x.dim(call.integer("axis"))} : x.shape();
  return reshape(steps(call, product(shape), x.dtype(), call.real("start", 0)), shape);
}

/// The last axis of one meets the first of the other.
Value dot(Call& call) {
  const Value a = call.flag("transpose_a") ? move_axis(call.input(0), 0, -1) : call.input(0);
  const Value b = call.flag("transpose_b") ? move_axis(call.input(1), -1, 0) : call.input(1);
  Shape shape(a.shape().begin(), a.shape().end() - (a.rank() > 0));
  shape.insert(shape.end(), b.shape().begin() + (b.rank() > 0), b.shape().end());
  return with_rank(reshape(matmul(as_matrix(a, -1), as_matrix(b, 1)), shape), 1);
}

Value batch_dot(Call& call) {
  const auto operand = [&](int which, const char* name) {
    return call.flag(name) ? swap_axes(call.input(which), -1, -2) : call.input(which);
  };
  return matmul(operand(0, "transpose_a"), operand(1, "transpose_b"));
}

}  // namespace

Rows tensor_operators() {
  return {
      {"reshape", reshape_by_codes},
      {"reshapelike", [](Call& call) { return reshape(call.input(0), call.input(1).shape()); }},
      {"flatten", [](Call& call) { return as_matrix(call.input(0), 1); }},
      {"transpose", transpose_axes},
      {"swapaxis",
       [](Call& call) { return swap_axes(call.input(0), call.integer("dim1", 0), call.integer("dim2", 0)); }},
      {"expanddims", [](Call& call) { return expand_dims(call.input(0), {call.integer("axis")}); }},
      {"squeeze", squeeze_axes},
      {"concat", [](Call& call) { return concat(call.inputs(), call.integer("dim", 1)); }},
      {"rnnparamconcat", [](Call& call) { return concat(call.inputs(), call.integer("dim", 1)); }},
      {"stack", [](Call& call) { return stack(call.inputs(), call.integer("axis", 0)); }},
      {"slicechannel", split},
      {"slice", slice_axes},
      {"sliceaxis",
       [](Call& call) {
         return sliced(call.input(0), call.axis("axis", call.input(0)), call.attribute("begin"), call.attribute("end"),
                       {});
       }},
      {"slicelike", slice_like},
      {"crop", crop},
      {"pad", pad_axes},
      {"tile", [](Call& call) { return tile_trailing(call.input(0), to_shape(call.all_integers("reps"))); }},
      {"repeat", repeat_elements},
      {"reverse", [](Call& call) { return flip(call.input(0), call.all_integers("axis")); }},
      {"broadcastaxis", broadcast_axes},
      {"broadcastto", broadcast_to_shape},
      {"broadcastlike", [](Call& call) { return broadcast_to(call.input(0), call.input(1).shape()); }},
      {"depthtospace",
       [](Call& call) { return depth_to_space(call.input(0), call.integer("block_size"), DepthOrder::kBlockFirst); }},
      {"spacetodepth",
       [](Call& call) { return space_to_depth(call.input(0), call.integer("block_size"), DepthOrder::kBlockFirst); }},
      {"take", take_slices},
      {"embedding", embedding},
      {"pick", pick},
      {"gathernd", gather_nd},
      {"onehot", encode_one_hot},
      {"topk", top_k},
      {"argsort", [](Call& call) { return cast(sorting_positions(call), type_of(call, kFloat32)); }},
      {"sort",
       [](Call& call) {
         return take_along(call.input(0), sorting_positions(call), call.axis("axis", call.input(0), -1));
       }},
      {"zeros", [](Call& call) { return filled(call, 0); }},
      {"ones", [](Call& call) { return filled(call, 1); }},
      {"full", [](Call& call) { return filled(call, call.real("value")); }},
      {"zeroslike", filled_like<0>},
      {"oneslike", filled_like<1>},
      {"arange", arange},
      {"arangelike", arange_like},
      {"shapearray", [](Call& call) { return dimensions(call.graph(), call.input(0).shape()); }},
      {"dot", dot},
      {"batchdot", batch_dot},
      {"linalggemm2", [](Call& call) { return affine(batch_dot(call), call.real("alpha", 1), 0); }},
  };
}

}  // namespace kiln::mxnet
