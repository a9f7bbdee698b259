// Operators whose results share the memory of their operand, and their forms that copy.
#include <algorithm>
#include "import/pytorch/operators/operators.h"
#include "import/shaping.h"
#include "import/slicing.h"

namespace kiln::pytorch {
namespace {

using namespace ops;
using enum Sharing;

Value unchanged(Call& call) { return call.self(); }

Value converted(Call& call) {
  call.ignore("other");  // gives only the type
  return cast(call.self(), call.result_type());
}

/// A shape is called this or that, or is another tensor's.
Shape wanted_shape(Call& call) {
  return call.has("other") ? call.tensor("other").shape() : call.sizes(call.has("size") ? "size" : "shape");
}

Value reshaped(Call& call) {
  if (!call.has("dtype")) return reshape_to(call.self(), wanted_shape(call));
  if (size_of(call.result_type()) != size_of(call.self().dtype()))
    unsupported("a view as a type of another size is not supported");
  return bitcast(call.self(), call.result_type());
}

Value merged(Call& call) {
  const Value x = call.self().rank() == 0 ? flattened(call.self()) : call.self();
  const std::int64_t first = normalize_axis(call.integer("start_dim", 0), x.rank());
  const std::int64_t end = normalize_axis(call.integer("end_dim", -1), x.rank()) + 1;
  if (first >= end) fail("its first axis is after its last");
  Shape shape = x.shape();
  shape[first] = product({shape.begin() + first, shape.begin() + end});
  shape.erase(shape.begin() + first + 1, shape.begin() + end);
  return reshape(x, shape);
}

Value unmerged(Call& call) {
  Shape shape = call.self().shape();
  const Shape sizes = call.sizes("sizes");
  const auto place = shape.erase(shape.begin() + normalize_axis(call.integer("dim"), std::ssize(shape)));
  shape.insert(place, sizes.begin(), sizes.end());
  return reshape_to(call.self(), shape);
}

/// It drops the axes that it dropped when the model was traced, whatever the others have become.
Value squeezed(Call& call) {
  const Value x = call.self();
  Ints axes = reduced_axes(call, x);
  if (call.attribute("dim").is(Datum::Kind::kList) && call.integers("dim").empty()) axes.clear();
  const Datum& traced = call.annotation("self").at("sizes");
  std::erase_if(
      axes, [&](std::int64_t axis) { return to_string(traced.at(normalize_axis(axis, x.rank()))["as_int"]) != "1"; });
  return squeeze(x, axes);
}

Value expanded(Call& call) {
  call.ignore("implicit");
  const Value x = call.self();
  Shape shape = wanted_shape(call);
  for (std::int64_t axis = -std::ssize(shape); axis < 0; ++axis) {
    if (shape.end()[axis] == -1) shape.end()[axis] = x.dim(axis);
    require(call.graph(), min(shape.end()[axis], 0), {"cannot expand ", x.shape(), " to ", shape});
  }
  return broadcast_to(x, shape);
}

Value swapped(Value x, std::int64_t a, std::int64_t b) {
  if (x.rank() < 2) return x;
  Ints order = axes_between(0, x.rank());
  std::swap(order[normalize_axis(a, x.rank())], order[normalize_axis(b, x.rank())]);
  return transpose(x, order);
}

Value transposed(Call& call) { return swapped(call.self(), call.integer("dim0"), call.integer("dim1")); }
Value matrix_transposed(Call& call) { return swapped(call.self(), -2, -1); }

Value reversed_axes(Call& call) {
  const Ints order = axes_between(0, call.self().rank());
  return transpose(call.self(), {order.rbegin(), order.rend()});
}

Value reordered(Call& call) {
  Ints order = call.integers("dims");
  for (std::int64_t& axis : order) axis = normalize_axis(axis, call.self().rank());
  return transpose(call.self(), order);
}

Value moved(Call& call) {
  const Value x = call.self();
  const Ints from = to_ints(call.sizes("source"));
  const Ints to = to_ints(call.sizes("destination"));
  if (from.size() != to.size()) fail("cannot move the axes ", from, " to ", to);
  const Ints taken = normalize_axes(from, x.rank());
  Ints order = axes_between(0, x.rank());
  std::erase_if(order, [&](std::int64_t axis) { return std::ranges::count(taken, axis) > 0; });
  for (const std::int64_t place : normalize_axes(to, x.rank())) {
    const auto is_it = [&](std::int64_t axis) { return normalize_axis(axis, x.rank()) == place; };
    order.insert(order.begin() + place, normalize_axis(from[std::ranges::find_if(to, is_it) - to.begin()], x.rank()));
  }
  return transpose(x, order);
}

Value narrowed(Call& call) {
  const Value x = call.self();
  const std::int64_t axis = call.integer("dim");
  const Dim given = call.offset("start");
  const Dim start = given + is_less(given, 0) * x.dim(axis);
  const Dim length = call.size("length");
  require(call.graph(), min(min(start, length), 0) + min(x.dim(axis) - start - length, 0),
          {"cannot take ", length, " elements from ", given, " on, of ", x.dim(axis)});
  return slice_axis(x, axis, start, length);
}

/// The program has a name for each part, so their number cannot change.
Values parts_of_size(Call& call, const Dim& size) {
  const std::int64_t axis = call.integer("dim", 0);
  Shape sizes(std::max<std::int64_t>(call.result_count() - 1, 0), size);
  sizes.push_back(call.self().dim(axis) - size * std::ssize(sizes));
  require(call.graph(), max(sizes.back() - size, 0),
          {"an axis of ", call.self().dim(axis), cat(" has more than ", sizes.size(), " parts of "), size});
  return split_along(call.self(), axis, sizes);
}

Values split_up(Call& call) {
  const char* name = call.has("split_sizes") ? "split_sizes" : "split_size";
  if (!call.attribute(name).is(Datum::Kind::kList)) return parts_of_size(call, call.size(name));
  return split_along(call.self(), call.integer("dim", 0), call.sizes(name));
}

Values chunks(Call& call) {
  if (call.integer("chunks") < 1) fail("the number of chunks must be positive");
  return parts_of_size(call, ceil_div(call.self().dim(call.integer("dim", 0)), call.integer("chunks")));
}

Values sections(Call& call) {
  const Value x = call.self();
  const std::int64_t axis = call.integer("dim", 0);
  Shape ends = call.has("sections") ? Shape() : call.offsets("indices");
  const std::int64_t count = call.result_count();
  for (std::int64_t i = 1; call.integer("sections", 0) == count && i < count; ++i) {
    ends.push_back(floor_div(x.dim(axis), count) * i + min(mod(x.dim(axis), count), i));
  }
  ends.push_back(x.dim(axis));
  Values parts;
  for (std::size_t i = 0; i < ends.size(); ++i)
    parts.push_back(slice_along(x, axis, i == 0 ? 0 : ends[i - 1], ends[i]));
  return parts;
}

Values unbound(Call& call) {
  Values parts = parts_of_size(call, 1);
  for (Value& part : parts) part = squeeze(part, {call.integer("dim", 0)});
  return parts;
}

Value unfolded(Call& call) {
  return window(call.self(), {call.integer("dimension")}, {call.size("size")}, {call.integer("step")}, {1});
}

Value restrided(Call& call) {
  Variable& x = call.variable("self");
  const Dim offset = call.has("storage_offset") ? call.size("storage_offset") : x.address(Index(call.self().rank()));
  return strided(x.memory(), call.sizes("size"), call.sizes("stride"), offset);
}

/// What it gains is zero, where PyTorch leaves it open.
Value resized(Call& call) {
  Variable& x = call.variable("self");
  const Shape shape = call.sizes("size");
  const Value memory = x.memory();
  const Dim start = x.address(Index(call.self().rank()));
  return reshape(pad_or_crop(memory, scalar_like(memory, 0), {-start}, {start + product(shape) - memory.dim(0)}),
                 shape);
}

/// `view`, with the argument `src` written to it.
template <Value (*kView)(Call&)>
Value scattered_into(Call& call) {
  return with_view_replaced(call.self(), kView(call), call.tensor("src"));
}

Value sliced(Call& call) {
  return slice_along(call.self(), call.integer("dim", 0), call.offset("start", 0), call.offset("end", kLargestSymbol),
                     call.integer("step", 1));
}

Value selected(Call& call) { return select_along(call.self(), call.integer("dim"), call.offset("index")); }

Value diagonal(Call& call) {
  return diagonal_of(call.self(), call.offset("offset", 0), call.integer("dim1", 0), call.integer("dim2", 1));
}

Value unsqueezed(Call& call) { return expand_dims(call.self(), {call.integer("dim")}); }

}  // namespace

Value diagonal_of(Value x, const Dim& offset, std::int64_t first, std::int64_t second) {
  const Ints taken = normalize_axes({first, second}, x.rank());
  Ints order{normalize_axis(first, x.rank()), normalize_axis(second, x.rank())};
  std::ranges::set_difference(axes_between(0, x.rank()), taken, std::back_inserter(order));
  const Dim row = max(-offset, 0);
  const Dim column = max(offset, 0);
  const Value steps = iota(x.graph(), max(min(x.dim(first) - row, x.dim(second) - column), 0));
  return move_axis(
      gather(transpose(x, order), {steps + dimension(x.graph(), row), steps + dimension(x.graph(), column)}), 0, -1);
}

Operators view_operators() {
  return {
      {"_to_copy", converted},
      {"_unsafe_view", reshaped, kAlways},
      {"alias", unchanged, kAlways},
      {"as_strided", restrided, kAlways},
      {"broadcast_to", expanded, kAlways},
      {"chunk", chunks, kAlways},
      {"clone", unchanged},
      {"contiguous", unchanged, kIfUnchanged},
      {"detach", unchanged, kAlways},
      {"diagonal", diagonal, kAlways},
      {"diagonal_scatter", scattered_into<diagonal>},
      {"expand", expanded, kAlways},
      {"expand_as", expanded, kAlways},
      {"flatten", merged, kIfStridesAllow},
      {"lift_fresh_copy", unchanged},
      {"mT", matrix_transposed, kAlways},
      {"movedim", moved, kAlways},
      {"moveaxis", moved, kAlways},
      {"narrow", narrowed, kAlways},
      {"numpy_T", reversed_axes, kAlways},
      {"permute", reordered, kAlways},
      {"ravel", merged, kIfStridesAllow},
      {"reshape", reshaped, kIfStridesAllow},
      {"reshape_as", reshaped, kIfStridesAllow},
      {"resize", resized, kAlways},
      {"select", selected, kAlways},
      {"select_scatter", scattered_into<selected>},
      {"slice", sliced, kAlways},
      {"slice_scatter", scattered_into<sliced>},
      {"split", split_up, kAlways},
      {"split_with_sizes", split_up, kAlways},
      {"squeeze", squeezed, kAlways},
      {"swapaxes", [](Call& call) { return swapped(call.self(), call.integer("axis0"), call.integer("axis1")); },
       kAlways},
      {"swapdims", transposed, kAlways},
      {"t", reversed_axes, kAlways},
      {"tensor_split", sections, kAlways},
      {"to", converted, kIfUnchanged},
      {"transpose", transposed, kAlways},
      {"type_as", converted, kIfUnchanged},
      {"unbind", unbound, kAlways},
      {"unflatten", unmerged, kAlways},
      {"unfold", unfolded, kAlways},
      {"unsafe_chunk", chunks, kAlways},
      {"unsafe_split", split_up, kAlways},
      {"unsqueeze", unsqueezed, kAlways},
      {"view", reshaped, kAlways},
      {"view_as", reshaped, kAlways},
  };
}

}  // namespace kiln::pytorch
